//! The `http` module. Routing and handlers are Cove; this moves requests and responses.

mod client;
mod server;
mod wire;

use std::net::TcpStream;

use cove_vm::host::{Data, Reply, Ticket, WakeUp};
use hashbrown::HashMap;

use super::data::{Fault, FromData, IntoData, Outcome, refusal};
use super::resources::{Handle, Numbering, Resources};
use super::waits::Waits;
use server::{Arrival, Server};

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
    /// The clients whose requests are with a handler, by the ticket that delivered each.
    unanswered: HashMap<Ticket, TcpStream>,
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

    pub fn listen(&mut self, port: i64) -> Outcome<Handle> {
        let port = port.try_into().map_err(|_| format!("http: {port} is not a port number"))?;
        let server = if self.fake { Ok(Server::fake(port)) } else { Server::bind(port) };
        let server =
            server.map_err(|error| format!("http: cannot listen on 127.0.0.1:{port}: {error}"))?;
        Ok(self.servers.add(&mut self.numbering, server))
    }

    pub fn port(&mut self, server: Handle) -> Result<i64, Fault> {
        Ok(self.servers.get(server, "port")?.port.into())
    }

    pub fn receive(&mut self, waits: &mut Waits, server: Handle) -> Result<Reply, Fault> {
        let server = self.servers.get(server, "handle")?;
        Ok(match server.wait(waits) {
            Ok(Some(ticket)) => Reply::Later(ticket),
            Ok(None) => Reply::Now(nothing()),
            Err(error) => refusal(server.cannot_accept(&error)),
        })
    }

    pub fn reply(&mut self, waits: &mut Waits, connection: i64, response: &Response) {
        if let Some(client) = self.unanswered.remove(&connection.cast_unsigned())
            && let Some(worker) = wire::send(client, response)
        {
            waits.dismiss(worker);
        }
    }

    pub fn close(&mut self, server: Handle) -> Result<Outcome<()>, Fault> {
        self.released.extend(self.servers.close(server)?.waiting.drain(..));
        Ok(Ok(()))
    }

    /// Ends every wait for a request.
    pub fn release_all(&mut self) {
        self.released.extend(self.servers.iter_mut().flat_map(|server| server.waiting.drain(..)));
    }

    pub fn abandon(&mut self, ticket: Ticket) {
        self.released.retain(|released| *released != ticket);
        self.unanswered.remove(&ticket);
        for server in self.servers.iter_mut() {
            server.waiting.retain(|waiting| *waiting != ticket);
        }
    }

    /// Hands the requests that have arrived to the tasks that wait for one.
    pub fn collect(&mut self, wake_ups: &mut Vec<WakeUp>) {
        let mut answers: Vec<_> =
            self.released.drain(..).map(|ticket| (ticket, nothing())).collect();
        for server in self.servers.iter_mut() {
            while let Some((ticket, arrival)) = server.next_arrival() {
                let answer = match arrival {
                    Arrival::Failed(error) => Err(server.cannot_accept(&error)),
                    Arrival::Refused => Ok(Data::Case(1, Vec::new())),
                    Arrival::Received(client, request) => {
                        self.unanswered.insert(ticket, client);
                        Ok(Data::Case(
                            2,
                            vec![Data::Int(ticket.cast_signed()), request.into_data()],
                        ))
                    }
                };
                answers.push((ticket, Data::result(answer)));
            }
        }
        answers.sort_by_key(|(ticket, _)| *ticket);
        wake_ups.extend(answers.into_iter().map(|(ticket, answer)| WakeUp::Answer(ticket, answer)));
    }
}

/// `Ok(Arrival.Nothing)`.
fn nothing() -> Data {
    Data::result(Ok(Data::Case(0, Vec::new())))
}
