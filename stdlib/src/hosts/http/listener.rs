//! A server's thread: it accepts clients, and serves them side by side.
//!
//! Invariant: idle clients never keep out a new one. When there are too many connections, the one
//! that has been quiet for longest is closed.

use std::io;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::time::Duration;

use hashbrown::HashMap;
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, Id, JoinSet, LocalSet};
use tokio::time::sleep;

use super::connection::Connection;
use super::server::Inbox;

const MAX_CONNECTIONS: u64 = 4096;
/// The most that the bodies of all unanswered requests may take.
const MAX_HELD_BYTES: usize = 256 << 20;
/// A client has at least this long to speak before it is closed for another's sake.
const LEAST_QUIET: Duration = Duration::from_millis(100);
/// How long to wait when there is no room, and none can be made.
const BACK_OFF: Duration = Duration::from_millis(5);

pub(super) struct Listener {
    socket: TcpListener,
    runtime: Runtime,
}

impl Listener {
    /// Also gives the port, which the system chooses if `port` is 0.
    pub fn bind(port: u16) -> io::Result<(Listener, u16)> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
        let port = socket.local_addr()?.port();
        let socket = runtime.block_on(async { socket.listen(MAX_CONNECTIONS as u32) })?;
        Ok((Listener { socket, runtime }, port))
    }

    /// Serves until `inbox` closes. Then frees the port, says so, and finishes the responses.
    pub fn serve(self, inbox: Inbox, on_port_freed: impl FnOnce()) {
        let Listener { socket, runtime } = self;
        LocalSet::new().block_on(&runtime, async {
            let (inbox, mut clients) = (Rc::new(inbox), Clients::default());
            tokio::select! {
                () = clients.accept_all(socket, &inbox) => {}
                () = inbox.closed() => on_port_freed(),
            }
            while clients.tasks.join_next().await.is_some() {}
        });
    }
}

#[derive(Default)]
struct Clients {
    tasks: JoinSet<()>,
    open: HashMap<Id, (Rc<Connection>, AbortHandle)>,
}

impl Clients {
    async fn accept_all(&mut self, socket: TcpListener, inbox: &Rc<Inbox>) {
        // A quarter of the process's descriptors are left for the program's files.
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let most = MAX_CONNECTIONS.min(descriptors / 4 * 3) as usize;
        let memory = Rc::new(Semaphore::new(MAX_HELD_BYTES));
        loop {
            // A client that has left already, or a lack of descriptors, is no reason to stop.
            let Ok((stream, _)) = socket.accept().await else {
                self.make_room().await;
                continue;
            };
            let connection = Rc::new(Connection::new(inbox.clone(), memory.clone()));
            let task = self.tasks.spawn_local(connection.clone().serve(stream));
            self.open.insert(task.id(), (connection, task));
            while self.count() > most {
                self.make_room().await;
            }
        }
    }

    fn count(&mut self) -> usize {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        }
        self.open.len()
    }

    async fn make_room(&mut self) {
        let quiet = self.open.iter().filter_map(|(&id, (it, _))| Some((it.quiet_since()?, id)));
        let quietest = quiet.min().filter(|(since, _)| since.elapsed() >= LEAST_QUIET);
        match quietest.and_then(|(_, id)| self.open.remove(&id)) {
            Some((_, task)) => {
                task.abort();
                // The socket closes when its task is next due to run.
                tokio::task::yield_now().await
            }
            None => sleep(BACK_OFF).await,
        }
    }
}
