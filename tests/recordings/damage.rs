//! Files that are not what a recorder wrote.

use fastrand::Rng;

use crate::support::seeds::try_seeds;
use crate::support::{Project, entries, repository};
use crate::{assert_has, program};

const PREAMBLE: usize = 12;

fn kept(random: &mut Rng) -> Vec<u8> {
    let mut files = entries(&repository("tests/recordings/kept"));
    files.retain(|it| it.extension().is_some_and(|end| end == "coverec"));
    std::fs::read(random.choice(files).unwrap()).unwrap()
}

/// The contents of each block, as `docs/recording-format.md` describes them.
fn unpack(file: &[u8]) -> Vec<Vec<u8>> {
    let (mut rest, mut blocks) = (&file[PREAMBLE..], Vec::new());
    while let Some((length, after)) = rest.split_first_chunk() {
        let packed;
        (packed, rest) = after[4..].split_at(u32::from_le_bytes(*length) as usize);
        blocks.push(lz4_flex::block::decompress_size_prepended(packed).unwrap());
    }
    blocks
}

fn pack(blocks: &[Vec<u8>]) -> Vec<u8> {
    let (mut file, mut checksum) = (b"COVEREC\n\x01\0\0\0".to_vec(), crc32fast::Hasher::new());
    for (index, block) in blocks.iter().enumerate() {
        let packed = lz4_flex::block::compress_prepend_size(block);
        if index == 1 {
            checksum.reset();
        }
        checksum.update(&packed);
        file.extend(
            [(packed.len() as u32).to_le_bytes(), checksum.clone().finalize().to_le_bytes()]
                .concat(),
        );
        file.extend(packed);
    }
    file
}

fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..bytes.len());
    let end = bytes.len().min(at + random.usize(1..20));
    match random.u8(..6) {
        0 => bytes.truncate(at.max(1)),
        1 => bytes[at..end].fill(random.choice([0, 0xff]).unwrap()),
        2 if at > 0 => drop(bytes.drain(at..end)),
        3 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
        4 => bytes[at] = random.u8(..8),
        _ => bytes[at] ^= 1 << random.u8(..8),
    }
}

#[test]
fn what_is_no_recording_is_refused_with_the_reason() {
    let project = Project::file(&program(""));
    project.cove("run --record r.coverec main.cove");
    let whole = std::fs::read(project.root().join("r.coverec")).unwrap();
    assert_eq!(pack(&unpack(&whole)), whole);
    let newer = [&whole[..8], &[2], &whole[9..]].concat();
    let mangled = [&whole[..40], b"??", &whole[42..]].concat();
    for (bytes, why) in [
        (&b""[..], "is not a recording"),
        (b"COVEREC\r\n\x01\0\0\0", "is not a recording"),
        (&newer, "has format 2, and this cove reads up to format 1: it needs a newer one"),
        (&whole[..40], "is cut off before the end of its sources"),
        (&mangled, "is damaged before the end of its sources"),
    ] {
        project.write("bad.coverec", bytes);
        assert_eq!(
            project.cove("run --replay bad.coverec").stderr,
            format!("error: `bad.coverec` {why}\n")
        );
    }
    assert_has(project.cove("debug --replay ."), "`.` is not a regular file");
    assert_has(
        project.cove("run --replay none.coverec"),
        "`none.coverec` cannot be read: No such file",
    );
}

#[test]
fn a_block_that_is_lost_is_noticed() {
    let project =
        Project::file(&program("for n in 0..<30_000 { println(\"the same line again\")? }"));
    project.cove("run --record r.coverec main.cove");
    let whole = std::fs::read(project.root().join("r.coverec")).unwrap();
    let [before, after] = [2, 3].map(|count| pack(&unpack(&whole)[..count]).len());
    project.write("r.coverec", [&whole[..before], &whole[after..]].concat());
    assert_has(
        project.cove("run --replay r.coverec"),
        &format!("the recording is damaged from here on, at byte {before} of the file"),
    );
}

/// It prints no more than a part of the truth, and then says what is wrong.
#[test]
fn a_damaged_file_is_never_replayed_wrongly() {
    try_seeds(60, |seed| {
        let (project, mut random) = (Project::new(&[]), Rng::with_seed(seed));
        let mut bytes = kept(&mut random);
        project.write("whole.coverec", &bytes);
        damage(&mut bytes, &mut random);
        project.write("bad.coverec", &bytes);
        let [whole, bad] =
            ["whole", "bad"].map(|it| project.cove(&format!("run --replay {it}.coverec")));
        let is_told = ["`bad.coverec` ", "the recording "].iter().any(|it| bad.stderr.contains(it));
        let is_harmless = (&bad.stdout, bad.status) == (&whole.stdout, whole.status);
        assert!(
            whole.stdout.starts_with(&bad.stdout) && (is_harmless || is_told && bad.status == 1),
            "{bad}"
        );
    });
}

/// With the checksums made right again, a file can say anything. The sources stay, so that it runs.
#[test]
fn a_forged_file_cannot_crash_the_process() {
    try_seeds(60, |seed| {
        let (project, mut random) = (Project::new(&[]), Rng::with_seed(seed));
        let mut blocks = unpack(&kept(&mut random));
        for _ in 0..random.u8(1..4) {
            let index = random.usize(usize::from(seed % 8 > 0)..blocks.len());
            damage(&mut blocks[index], &mut random);
        }
        project.write("bad.coverec", pack(&blocks));
        // A forged count of polls can make a loop as long as any program could, so a monitor ends it.
        project.write("brief.cove", BRIEF);
        let run = project.cove("monitor brief.cove --replay bad.coverec");
        assert!(!run.stderr.contains("panicked") && run.status != 101, "{run}");
    });
}

const BRIEF: &str = "
use std.monitor.Event
use std.monitor.Mask
use std.monitor.Target

/// Ends the run after a while.
export fn monitor(var target: Target) {
  for _turn in 0..<300_000 { target.next(Mask.of(Event.Statement)) }
  target.abort().unwrapOr(())
}
";
