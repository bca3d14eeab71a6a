//! Where the editors differ in their reading of the protocol.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Editor {
    VsCode,
    NvimDap,
    Dape,
    /// It gets the protocol as that is written.
    Other,
}

impl Editor {
    /// From the `clientID` of `initialize`.
    pub fn called(id: Option<&str>) -> Editor {
        match id {
            Some("vscode") => Editor::VsCode,
            Some("neovim") => Editor::NvimDap,
            Some("dape") => Editor::Dape,
            _ => Editor::Other,
        }
    }

    /// Whether it stops listening to an adapter that has failed a `restart`, while it goes on
    /// showing the session.
    pub fn hangs_if_restart_fails(self) -> bool {
        self == Editor::VsCode
    }

    /// Whether it moves its breakpoints as the user types and never says so, but sends them all
    /// again at each `initialized`.
    pub fn moves_breakpoints_unseen(self) -> bool {
        matches!(self, Editor::NvimDap | Editor::Dape)
    }

    /// Whether it offers to pause only while it takes the program to be running.
    pub fn pauses_only_when_running(self) -> bool {
        matches!(self, Editor::VsCode | Editor::Dape)
    }

    /// The `start` of a completion that comes after this text.
    pub fn completion_start(self, before: &str, first_column: u32) -> usize {
        match self {
            Editor::NvimDap => before.len(),
            Editor::Dape => before.chars().count(),
            Editor::VsCode | Editor::Other => before.encode_utf16().count() + first_column as usize,
        }
    }
}
