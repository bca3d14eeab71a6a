//! Shares out the address space, which is scarce under `ulimit -v` or `ulimit -d`.
//!
//! Invariant: nothing takes all that it can get. Each takes a share of what is free, so a higher
//! limit never leaves less for whatever comes next.

use memmap2::{MmapMut, MmapOptions};

/// The allocator for a process that runs machines.
pub use mimalloc::MiMalloc as Allocator;

const MIB: usize = 1 << 20;
/// What a heap need leave at most: enough for the stacks of its tasks, or for a debugger.
const AMPLE_REST: usize = 1536 * MIB;
/// What the allocator reserves at a time, in KiB. Left alone, it would take 1 GiB whenever it can.
const ARENA_KIB: std::ffi::c_long = 64 * 1024;

ctor::declarative::ctor! {
    // SAFETY: it only sets options. It cannot wait for `main`, before which Rust allocates.
    #[ctor(unsafe)]
    fn restrain_allocators() {
        mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, ARENA_KIB);
        // glibc's own allocator is hardly used, but would reserve 64 MiB for each thread.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// Address space only: pages cost nothing until they are touched.
pub(crate) fn reserve(bytes: usize) -> std::io::Result<MmapMut> {
    MmapOptions::new().len(bytes).no_reserve_swap().map_anon()
}

/// Gives the system back some pages of a reservation. Tells whether they are now zero.
pub(crate) fn release(memory: &mut MmapMut, offset: usize, length: usize) -> bool {
    let advice = memmap2::UncheckedAdvice::DontNeed;
    // SAFETY: this changes what the pages hold, and nothing borrows them.
    let outcome = unsafe { memory.unchecked_advise_range(advice, offset, length) };
    outcome.is_ok() && cfg!(target_os = "linux")
}

/// How much of `wanted` a heap may have. It leaves as much again, or else an ample rest.
pub(crate) fn share_for_heap(wanted: usize) -> usize {
    let free = free_bytes(wanted.saturating_add(wanted.min(AMPLE_REST)));
    free - (free / 2).min(AMPLE_REST)
}

/// How much of `wanted` a history may keep. The allocator may reserve more, and aborts if it cannot.
pub(crate) fn share_for_history(wanted: usize) -> usize {
    free_bytes(wanted.saturating_mul(3)) / 3
}

/// How many bytes could be reserved now, up to `most`, and to within a MiB.
fn free_bytes(most: usize) -> usize {
    if reserve(most).is_ok() {
        return most;
    }
    let (mut fits, mut too_much) = (0, most);
    while too_much - fits > MIB {
        let middle = fits.midpoint(too_much);
        *if reserve(middle).is_ok() { &mut fits } else { &mut too_much } = middle;
    }
    fits
}
