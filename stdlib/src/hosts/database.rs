//! The `database` module. There is no database: only the fake hands out connections.

use super::data::{Fault, Outcome};
use super::resources::{Handle, Numbering, Resources};

pub(super) struct Database {
    fake: bool,
    numbering: Numbering,
    connections: Resources<()>,
}

impl Database {
    pub fn new(fake: bool) -> Database {
        let connections = Resources::new("database.Connection");
        Database { fake, numbering: Numbering::default(), connections }
    }

    pub fn query(&self, sql: &str) -> Outcome<Vec<String>> {
        Err(match self.fake {
            true => format!("database: no recorded answer for `{sql}`"),
            false => "database: this host has no database, so no query can run".into(),
        })
    }

    pub fn connect(&mut self) -> Outcome<Handle> {
        match self.fake {
            true => Ok(self.connections.add(&mut self.numbering, ())),
            false => Err("database: this host has no database, so nothing can connect".into()),
        }
    }

    pub fn query_on(
        &mut self,
        connection: Handle,
        sql: &str,
    ) -> Result<Outcome<Vec<String>>, Fault> {
        self.connections.get(connection, "query")?;
        Ok(self.query(sql))
    }

    pub fn close(&mut self, connection: Handle) -> Result<Outcome<()>, Fault> {
        self.connections.close(connection).map(Ok)
    }
}
