//! A session over pipes, one command at a time, for when something has to happen in between.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

const PROMPT: &[u8] = b"(cove) ";

pub struct Dialogue {
    child: Child,
    transcript: Vec<u8>,
}

impl Dialogue {
    /// Waits for the first prompt.
    pub fn start(command: &mut Command) -> Dialogue {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut dialogue = Dialogue { child, transcript: Vec::new() };
        dialogue.await_prompt();
        dialogue
    }

    /// Sends each command or entry once the last has been answered.
    pub fn say(&mut self, commands: &[&str]) {
        for command in commands {
            let input = self.child.stdin.as_mut().unwrap();
            input.write_all(format!("{command}\n").as_bytes()).unwrap();
            self.await_prompt();
        }
    }

    /// Ends the input, and gives all that was printed and the exit status.
    pub fn finish(mut self) -> String {
        drop(self.child.stdin.take());
        self.child.stdout.as_mut().unwrap().read_to_end(&mut self.transcript).unwrap();
        let status = self.child.wait().unwrap().code().unwrap();
        format!("{}--- status {status}", String::from_utf8_lossy(&self.transcript))
    }

    fn await_prompt(&mut self) {
        let (start, mut buffer) = (self.transcript.len(), [0; 4096]);
        while !self.transcript[start..].ends_with(PROMPT) {
            let length = self.child.stdout.as_mut().unwrap().read(&mut buffer).unwrap();
            assert!(length > 0, "it has ended:\n{}", String::from_utf8_lossy(&self.transcript));
            self.transcript.extend(&buffer[..length]);
        }
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
