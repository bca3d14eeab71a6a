//! IR as text, for `cove ir` and `disassemble`.

use super::*;
use crate::Program;
use indexmap::IndexSet;
use std::fmt::Write;

/// What a field needs to know to show itself.
pub(super) struct Context<'a> {
    program: &'a Program,
    pc: u32,
    floats: bool,
}

pub(super) trait Show {
    fn show(&self, context: &Context) -> String;
}

macro_rules! show {
    ($($($type:ty),+: |$this:pat_param, $context:pat_param| $text:expr;)*) => {$($(
        impl Show for $type {
            fn show(&self, $context: &Context) -> String {
                let $this = *self;
                $text
            }
        }
    )+)*};
}

show! {
    Src, Dst, InOut: |slot, _| slots(slot.0, 1);
    Srcs, Dsts: |run, _| slots(run.start, run.len);
    Target: |target, context| format!("@{}", context.pc as i32 + target.0);
    Imm: |Imm(bits), context| match context.floats {
        true => format!("{:?}", f64::from_bits(bits)),
        false => (bits as i64).to_string(),
    };
    CallSite: |call, context| format!("{}, ({})", call.dst.show(context), call.args.show(context));
    Op, UnaryOp, Test, bool, u16, u32: |plain, _| format!("{plain:?}");
    Type: |ty, context| context.program.type_name(ty);
    FunctionId: |id, context| context.program.function_name(id);
    InstanceId: |id, context| context.program.instance_name(id);
    NativeId: |id, context| context.program.lowered.natives[id].name.to_string();
    LiteralId: |id, context| match &context.program.lowered.literals[id] {
        Literal::Text(text) => quoted(text),
        Literal::Function(instance) => instance.show(context),
        Literal::Array { element, length, .. } => format!("[{length} of {}]", element.show(context)),
    };
    TemplateId: |id, context| {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.to_string(),
            Piece::Value(ty) => format!("{{{}}}", ty.show(context)),
        };
        quoted(&context.program.lowered.templates[id].iter().map(piece).collect::<String>())
    };
}

fn slots(start: u16, len: u16) -> String {
    match len {
        0 => "_".into(),
        1 => format!("r{start}"),
        _ => format!("r{start}..r{}", start as u32 + len as u32 - 1),
    }
}

fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}

impl Program {
    /// `module.name<Int>`.
    pub fn instance_name(&self, id: InstanceId) -> String {
        let instance = &self.lowered.instances[id];
        let name = &self.lowered.routines[instance.routine].name;
        let args: Vec<_> = instance.type_args.iter().map(|&ty| self.type_name(ty)).collect();
        if args.is_empty() { name.to_string() } else { format!("{name}<{}>", args.join(", ")) }
    }

    /// One instruction: its name or operator, then its operands, the destination first.
    pub fn disassemble(&self, code: &Code, pc: u32) -> String {
        let instr = code.instrs[pc as usize];
        let mut context = Context { program: self, pc, floats: false };
        let mut name = instr.name().to_string();
        let mut operands = Vec::new();
        for (label, field) in instr.fields() {
            let text = field.show(&context);
            match label {
                "op" | "test" => {
                    context.floats = text.starts_with("Float");
                    name = if label == "op" { text } else { format!("{name}.{text}") };
                }
                "inclusive" | "low" | "count" | "offset" | "length" | "var_args" | "slot"
                | "otherwise" => {
                    operands.push(format!("{label} {text}"));
                }
                _ => operands.push(text),
            }
        }
        format!("{name:<13} {}", operands.join(", ")).trim_end().to_string()
    }

    /// The code of `entry` and of every function that it names, directly or not.
    pub fn listing(&mut self, entry: InstanceId) -> String {
        let mut reached: IndexSet<InstanceId> = [entry].into();
        let mut text = String::new();
        let mut next = 0;
        while let Some(&instance) = reached.get_index(next) {
            let code = self.code(instance, self.version());
            text += if next == 0 { "" } else { "\n" };
            text += &self.list(&code);
            for instr in &code.instrs {
                match *instr {
                    Instr::Call { callee: instance, .. } | Instr::NewClosure { instance, .. } => {
                        reached.insert(instance);
                    }
                    Instr::Literal { literal, .. } => self.functions_in(literal, &mut reached),
                    _ => {}
                }
            }
            next += 1;
            // Polymorphic recursion can name more instances than anyone could read.
            if next == 20_000 {
                return text + "\n(the listing stops here)\n";
            }
        }
        text
    }

    fn functions_in(&self, literal: LiteralId, found: &mut IndexSet<InstanceId>) {
        match &self.lowered.literals[literal] {
            Literal::Text(_) => {}
            Literal::Function(instance) => drop(found.insert(*instance)),
            Literal::Array { parts, .. } => {
                for part in parts {
                    if let LiteralPart::Literal(inner) = part {
                        self.functions_in(*inner, found);
                    }
                }
            }
        }
    }

    /// One function, with the source line of each run of instructions.
    pub fn list(&self, code: &Code) -> String {
        let name = self.instance_name(code.instance);
        let mut text = format!("fn {name} ({} slots)\n", code.frame_size);
        let mut shown = None;
        for (pc, position) in code.positions.iter().enumerate() {
            let source = &self.sources[position.span.source];
            let line = source.line(position.span.start);
            if shown.replace((position.span.source, line)) != Some((position.span.source, line)) {
                let words = source.line_text(line).unwrap_or("").trim();
                let words: String = words.chars().take(100).collect();
                _ = writeln!(text, "      // {}:{line}  {words}", source.name);
            }
            _ = writeln!(text, "{pc:>4}  {}", self.disassemble(code, pc as u32));
        }
        text
    }
}
