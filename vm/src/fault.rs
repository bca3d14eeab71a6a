//! Why an instruction did not simply finish.

/// What a primitive or an instruction gives in place of a result.
#[derive(Debug)]
pub struct Halt(pub(crate) Box<Cause>);

#[derive(Debug)]
pub(crate) enum Cause {
    Fault(String),
    /// An evaluation without effects was about to do this.
    Effect(String),
}

impl Halt {
    #[cold]
    pub fn fault(message: impl Into<String>) -> Halt {
        Halt(Box::new(Cause::Fault(message.into())))
    }

    #[cold]
    pub fn out_of_memory() -> Halt {
        Halt::fault("this run has no memory left")
    }

    /// Refuses to do `what` (such as "change a vector") in an evaluation without effects.
    #[cold]
    pub fn effect(what: impl Into<String>) -> Halt {
        Halt(Box::new(Cause::Effect(what.into())))
    }
}
