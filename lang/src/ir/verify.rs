//! The check that lets the VM run code without checking it: slots lie inside the frame, and control
//! stays inside the code.

use super::operand::run;
use super::*;

impl Code {
    pub(crate) fn verify(&self) -> Result<(), String> {
        let count = self.instrs.len() as u32;
        if self.instrs.last().is_none_or(|last| last.falls_through()) {
            return Err("control runs off the end".into());
        }
        for (pc, &instr) in self.instrs.iter().enumerate() {
            let mut inside = instr.writes().end <= self.frame_size;
            instr.reads(|slots| inside &= slots.end <= self.frame_size);
            inside &= instr.call().is_none_or(|call| call.args.start > 0);
            inside &= instr.target().is_none_or(|to| (pc as i32 + to.0).cast_unsigned() < count);
            inside &= match instr {
                Instr::Address { slot, .. } => run(slot, 0).end <= self.frame_size,
                Instr::Copy { dst, src } => dst.len == src.len,
                Instr::Switch { count: tests, .. } => {
                    tests > 0 && pc as u32 + u32::from(tests) < count
                }
                _ => true,
            };
            if !inside {
                return Err(format!("instruction {pc}, {instr:?}, is out of bounds"));
            }
        }
        for site in &self.sites {
            let edge_exists = site.from.is_none_or(|from| {
                let instr = self.instrs[from as usize];
                let falls = instr.falls_through() && from + 1 == site.pc;
                let jumps = instr.target().is_some_and(|to| from as i32 + to.0 == site.pc as i32);
                instr.call().is_none() && (falls || jumps)
            });
            let lands = !matches!(site.kind, SiteKind::Detour { to, .. } if to >= count);
            if site.pc >= count || !edge_exists || !lands {
                return Err(format!("{site:?} is out of bounds"));
            }
        }
        Ok(())
    }
}
