//! A recording that has been opened, and the runs that can be planned from it.

use std::fs::File;
use std::io;
use std::path::Path;
use std::rc::Rc;

use cove_lang::defs::FunctionId;
use cove_lang::source::Source;
use cove_lang::{ModuleSources, PackageSources, Program};
use cove_vm::Options;
use cove_vm::host::Data;

use super::blocks::{Blocks, Flaw};
use super::entries::{Decoder, Entries, Header};
use super::{Replay, World};
use crate::Plan;
use crate::hosts::{Config, declared_operations};
use crate::package::{Checked, Error, MAX_SOURCE_BYTES, Package, Policies, Target};

pub const SUFFIX: &str = "coverec";

/// By its name.
pub fn is_recording(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == SUFFIX)
}

pub struct Recording {
    pub(super) header: Header,
    /// Those of the entry.
    arguments: Vec<Data>,
    blocks: Blocks,
}

impl Recording {
    /// Reads only the header. Damage after that is met when the replay comes to it.
    pub fn open(path: &Path) -> Result<Rc<Recording>, Error> {
        let refuse = |why: String| Error::Message(format!("`{}` {why}", path.display()));
        let unreadable = |error: io::Error| refuse(Flaw::from(error).of_header());
        // Opening a named pipe would wait for a writer.
        if !path.metadata().map_err(unreadable)?.is_file() {
            return Err(refuse("is not a regular file".into()));
        }
        let (bytes, blocks) =
            Blocks::open(File::open(path).map_err(unreadable)?).map_err(refuse)?;
        let mut decoder = Decoder::new(&bytes);
        let fits = |header: &Header| {
            let mut files = header.modules.iter().flat_map(|(_, files)| files);
            files.all(|(_, text)| text.len() as u64 <= MAX_SOURCE_BYTES)
        };
        let (header, arguments) = (decoder.take().filter(fits).zip(decoder.list()))
            .ok_or_else(|| refuse(Flaw::Damaged(0).of_header()))?;
        Ok(Rc::new(Recording { header, arguments, blocks }))
    }

    /// The recorded program. Its sources have names, and no paths.
    pub fn plan(self: &Rc<Self>, program: &mut Program, options: Options) -> Result<Plan, Error> {
        let mut sources = PackageSources::default();
        for (name, files) in &self.header.modules {
            let add = |(name, text): &(String, String)| {
                program.sources.push(Source::new(name.clone(), None, text))
            };
            let files = files.iter().map(add).collect();
            sources.modules.push(ModuleSources { name: name.as_str().into(), files });
        }
        let entry = self.entry_in(program, sources)?;
        Ok(self.plan_of(program, entry, None, options))
    }

    /// Today's source, against the recorded world. `target` is as for `cove run` or, if a test was
    /// recorded, as for `cove test`.
    pub fn plan_trial(
        self: &Rc<Self>,
        program: &mut Program,
        directory: &Path,
        target: &str,
        options: Options,
    ) -> Result<Plan, Error> {
        let (entry, package) = if self.header.is_test {
            let package = Package::open(program, &directory.join(target))?;
            let sources = package.read(program, Policies::Included)?;
            (self.entry_in(program, sources)?, package)
        } else {
            let target = Target::resolve(program, directory, target)?;
            (target.load(program)?.1, target.package)
        };
        Ok(self.plan_of(program, entry, Some(package), options))
    }

    fn entry_in(
        &self,
        program: &mut Program,
        mut sources: PackageSources,
    ) -> Result<FunctionId, Error> {
        let Header { module, function, is_test, .. } = &self.header;
        let name = format!("{module}.{function}");
        sources.entries.extend((!is_test).then(|| name.clone()));
        let package = Checked::new(program, sources)?.id;
        let entry = program.function(package, module, function);
        entry.filter(|&it| program.defs.functions[it].is_test == *is_test).ok_or_else(|| {
            Error::Message(format!("the recording is of `{name}`, which is not there"))
        })
    }

    fn plan_of(
        self: &Rc<Self>,
        program: &mut Program,
        entry: FunctionId,
        package: Option<Package>,
        options: Options,
    ) -> Plan {
        if self.header.has_polls {
            program.ask_for_polls(entry);
        }
        let replay =
            Replay { recording: self.clone(), is_trial: package.is_some(), runs_on: false };
        let options = Options { max_tasks: self.header.max_tasks, schedule_seed: None, ..options };
        let plan = Plan::new(entry, Config::default(), options, package);
        Plan { arguments: self.arguments.clone(), world: World::Replayed(replay), ..plan }
    }

    /// From the first.
    pub(super) fn entries(&self) -> Entries {
        let known = |name: &String| declared_operations().find(|it| it == name);
        Entries::new(self.blocks.clone(), self.header.operations.iter().map(known).collect())
    }

    pub(crate) fn save(&self, name: &Path) -> io::Result<()> {
        super::tape::copy(&self.blocks.file, 0, &mut super::tape::create(name)?)
    }
}
