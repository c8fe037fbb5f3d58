//! All SQL, and the managed PostgreSQL.
//!
//! A [`Writer`] publishes one project's next generation in one transaction. A [`Snapshot`] reads one
//! generation and never waits for a writer. The interface blocks, because its callers parse, link and
//! walk between queries: async stays inside.

mod access;
mod analyses;
mod annexes;
mod archive;
mod blobs;
mod copy;
mod findings;
mod flows;
mod jobs;
mod managed;
mod projects;
mod queue;
mod schema;
mod search;
mod session;
mod snapshot;
mod writer;

use std::str::FromStr;
use std::sync::Mutex;
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};
use xxhash_rust::xxh3::xxh3_64;

pub use access::{ChosenModels, Grant, Token};
pub use analyses::StoredAnalysis;
pub use archive::Holdings;
pub use blobs::{NewBlobs, pack_facts, pack_text, unpack_facts};
pub use findings::Finding;
pub use jobs::{Enlisted, Reservation, RunningJob};
pub use managed::ManagedServer;
pub use projects::{Catalog, Project};
pub use queue::{Lease, Outcome};
pub use search::EmbeddingState;
pub use snapshot::Snapshot;
pub use writer::{EntryRow, FileChange, Generation, Writer};

use crate::error::{Error, Result};
use crate::settings::Settings;
use session::{Session, block_on};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Store {
    server: Server,
    idle: Mutex<Vec<PgConnection>>,
}

enum Server {
    Managed(ManagedServer),
    Given(Box<PgConnectOptions>),
}

impl Store {
    /// Connects to nothing yet.
    pub fn new(settings: &Settings) -> Result<Store> {
        let server = match &settings.database_url {
            Some(url) => Server::Given(Box::new(parse_url(url)?)),
            None => Server::Managed(ManagedServer::new(settings)),
        };
        Ok(Store { server, idle: Mutex::default() })
    }

    pub fn managed(&self) -> Option<&ManagedServer> {
        match &self.server {
            Server::Managed(server) => Some(server),
            Server::Given(_) => None,
        }
    }

    /// Where the database is, without its password.
    pub fn address(&self) -> String {
        match &self.server {
            Server::Managed(server) => server.folder().display().to_string(),
            Server::Given(options) => {
                let host = options.get_socket().map_or(options.get_host().into(), |socket| socket.to_string_lossy());
                format!("{host}:{}/{}", options.get_port(), options.get_database().unwrap_or_default())
            }
        }
    }

    /// The server's version and the database's size.
    pub fn describe(&self) -> Result<(String, String)> {
        let sql = "SELECT current_setting('server_version'), pg_size_pretty(pg_database_size(current_database()))";
        self.session()?.one(sqlx::query(sql))
    }

    pub fn check_connection(&self) -> Result<()> {
        self.session().map(drop)
    }

    /// A connection that works. If the private server has died, this starts it again.
    fn session(&self) -> Result<Session<'_>> {
        while let Some(mut connection) = self.idle.lock().ok().and_then(|mut idle| idle.pop()) {
            if schema::is_as_prepared(&mut connection) {
                return Ok(Session::new(self, connection));
            }
        }
        let mut connection = match &self.server {
            Server::Managed(server) => server.connect()?,
            Server::Given(options) => connect(options)
                .map_err(|error| Error::Connect { address: self.address(), cause: error.to_string() })?,
        };
        schema::prepare(&mut connection)?;
        Ok(Session::new(self, connection))
    }
}

fn parse_url(url: &str) -> Result<PgConnectOptions> {
    let fault = |problem: String| Error::BadSetting { place: "CALLWEAVE_DATABASE_URL".to_owned(), problem };
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(fault("it must have the form postgres://user:password@host/database".to_owned()));
    }
    PgConnectOptions::from_str(url).map_err(|error| fault(error.to_string()))
}

fn connect(options: &PgConnectOptions) -> sqlx::Result<PgConnection> {
    let options = options.clone().application_name("callweave");
    let attempt = block_on(async { tokio::time::timeout(CONNECT_TIMEOUT, PgConnection::connect_with(&options)).await });
    attempt.unwrap_or_else(|_| Err(sqlx::Error::Io(std::io::ErrorKind::TimedOut.into())))
}

fn file_id(path: &str) -> i64 {
    xxh3_64(path.as_bytes()) as i64
}

/// Names are indexed by this hash, which is short however long the name is.
fn name_key(name: &str) -> i64 {
    xxh3_64(name.to_lowercase().as_bytes()) as i64
}

/// Reads a word that an enum was stored as.
fn worded<T>(word: &str, of_word: fn(&str) -> Option<T>) -> Result<T> {
    of_word(word).ok_or_else(|| Error::Internal(format!("the index holds the unknown word `{word}`; rebuild it")))
}
