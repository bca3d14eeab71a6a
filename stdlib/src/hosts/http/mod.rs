//! The `http` module. Routing and handlers are Cove; this moves requests and responses.

mod client;
mod connection;
mod listener;
mod server;

use cove_vm::host::{Data, Reply, Ticket, WakeUp};
use hashbrown::HashMap;

use super::data::{Fault, FromData, IntoData, Outcome, refusal};
use super::resources::{Handle, Numbering, Resources};
use super::waits::Waits;
use server::{Arrival, Responder, Server};

/// The most bytes of a body that either side reads.
const MAX_BODY: u64 = 1 << 20;

pub(super) struct Response {
    pub status: i64,
    pub body: String,
}

impl FromData for Response {
    fn from_data(data: Data) -> Option<Response> {
        let Data::List(fields) = data else { return None };
        let [Data::Int(status), Data::Text(body)] = <[Data; 2]>::try_from(fields).ok()? else {
            return None;
        };
        Some(Response { status, body })
    }
}

impl IntoData for Response {
    fn into_data(self) -> Data {
        Data::List(vec![Data::Int(self.status), Data::Text(self.body)])
    }
}

pub(super) struct Http {
    fake: bool,
    numbering: Numbering,
    servers: Resources<Server>,
    /// The clients whose requests are with a handler, by server and task.
    unanswered: HashMap<(Handle, u64), Responder>,
    /// The waits that were cut short, and have yet to be told.
    released: Vec<Ticket>,
}

impl Http {
    pub fn new(fake: bool) -> Http {
        Http {
            fake,
            numbering: Numbering::default(),
            servers: Resources::new("http.Server"),
            unanswered: HashMap::new(),
            released: Vec::new(),
        }
    }

    pub fn fetch(&self, waits: &mut Waits, url: String) -> Reply {
        if self.fake {
            return refusal(format!("http: no recorded answer for `{url}`"));
        }
        client::fetch(waits, url).unwrap_or_else(refusal)
    }

    pub fn listen(&mut self, waits: &mut Waits, port: i64) -> Outcome<Handle> {
        let port = port.try_into().map_err(|_| format!("http: {port} is not a port number"))?;
        let server = if self.fake { Ok(Server::fake(port)) } else { Server::bind(waits, port) };
        let server =
            server.map_err(|error| format!("http: cannot listen on 127.0.0.1:{port}: {error}"))?;
        Ok(self.servers.add(&mut self.numbering, server))
    }

    pub fn port(&mut self, server: Handle) -> Result<i64, Fault> {
        Ok(self.servers.get(server, "port")?.port.into())
    }

    pub fn receive(
        &mut self,
        waits: &mut Waits,
        server: Handle,
        task: u64,
    ) -> Result<Reply, Fault> {
        // If a timeout cut this task's last handler short, that client must not wait for ever.
        self.unanswered.remove(&(server, task));
        let ticket = self.servers.get(server, "handle")?.wait(waits, task);
        Ok(ticket.map_or(Reply::Now(nothing()), Reply::Later))
    }

    pub fn reply(&mut self, server: Handle, task: u64, response: Response) {
        if let Some(client) = self.unanswered.remove(&(server, task)) {
            _ = client.send(response);
        }
    }

    pub fn close(&mut self, server: Handle) -> Result<Outcome<()>, Fault> {
        self.released.extend(self.servers.close(server)?.release());
        Ok(Ok(()))
    }

    /// Ends every wait for a request.
    pub fn release_all(&mut self) {
        self.released.extend(self.servers.iter_mut().flat_map(|(_, server)| server.release()));
    }

    pub fn abandon(&mut self, ticket: Ticket) {
        self.released.retain(|released| *released != ticket);
        for (_, server) in self.servers.iter_mut() {
            server.waiting.retain(|(waiting, _)| *waiting != ticket);
        }
    }

    /// Hands the requests that have arrived to the tasks that wait for one.
    pub fn collect(&mut self, wake_ups: &mut Vec<WakeUp>) {
        let mut answers: Vec<_> =
            self.released.drain(..).map(|ticket| (ticket, nothing())).collect();
        for (handle, server) in self.servers.iter_mut() {
            while let Some((ticket, task, arrival)) = server.next_arrival() {
                let answer = match arrival {
                    Arrival::Refused => Data::Case(1, Vec::new()),
                    Arrival::Received(request, client) => {
                        self.unanswered.insert((handle, task), client);
                        Data::Case(2, vec![request.into_data()])
                    }
                };
                answers.push((ticket, answer));
            }
        }
        answers.sort_by_key(|(ticket, _)| *ticket);
        wake_ups.extend(answers.into_iter().map(|(ticket, answer)| WakeUp::Answer(ticket, answer)));
    }
}

/// `Arrival.Nothing`.
fn nothing() -> Data {
    Data::Case(0, Vec::new())
}
