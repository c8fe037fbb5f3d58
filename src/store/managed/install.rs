//! Downloads PostgreSQL and pgvector from conda-forge.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rattler::install::Installer;
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, RepoDataRecord, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackage, VirtualPackageOverrides};
use serde_json::Value;

use super::account;
use crate::error::{Error, Result, with_causes};
use crate::store::session::block_on;
use crate::system;

/// A data folder can only be read by the major version that made it.
pub const MAJOR_VERSION: u32 = 18;
/// The exact packages for Linux on x86-64, each with its SHA-256.
const PINNED_LINUX_64: &str = include_str!("postgres-linux-64.json");
/// Written last, so that a download that was cut short is done again.
const COMPLETE_MARK: &str = "complete";

pub struct Installation {
    downloads: PathBuf,
    channel: String,
}

impl Installation {
    pub fn new(downloads: &Path, channel: &str) -> Installation {
        Installation { downloads: downloads.to_owned(), channel: channel.to_owned() }
    }

    pub fn is_complete(&self) -> bool {
        self.prefix().join(COMPLETE_MARK).exists()
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.prefix().join(if cfg!(windows) { "Library/bin" } else { "bin" }).join(name)
    }

    pub fn ensure(&self) -> Result<()> {
        account::create_reachable(&self.downloads)?;
        let _lock = system::locked(&self.downloads.join("postgresql.lock"))?;
        if self.is_complete() {
            return Ok(());
        }
        tracing::info!("downloading PostgreSQL {MAJOR_VERSION} and pgvector");
        // Paths are patched into the programs, so they cannot be installed aside and moved.
        let (prefix, cache) = (self.prefix(), self.downloads.join("packages"));
        if prefix.exists() {
            fs::remove_dir_all(&prefix).map_err(Error::at(&prefix))?;
        }
        block_on(self.download(&prefix, &cache)).map_err(|error| Error::Download(with_causes(&*error)))?;
        fs::remove_dir_all(&cache).map_err(Error::at(&cache))?;
        account::make_readable(&prefix)?;
        fs::write(prefix.join(COMPLETE_MARK), "").map_err(Error::at(&prefix))
    }

    fn prefix(&self) -> PathBuf {
        self.downloads.join(format!("postgresql-{MAJOR_VERSION}"))
    }

    async fn download(&self, prefix: &Path, cache: &Path) -> anyhow::Result<()> {
        crate::system::choose_tls_provider();
        let client = reqwest::Client::builder()
            .user_agent(concat!("callweave/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(Duration::from_secs(60))
            .build()?;
        let channel = Channel::from_str(&self.channel, &ChannelConfig::default_with_root_dir(self.downloads.clone()))?;
        let platform = Subdir::current().ok_or_else(|| anyhow::anyhow!("conda-forge does not know this platform"))?;
        let packages = match platform {
            Subdir::Linux64 => pinned(&channel)?,
            _ => solve(channel, platform, &client, cache).await?,
        };
        Installer::new()
            .with_download_client(client)
            .with_package_cache(PackageCache::new(cache))
            .with_target_platform(platform)
            .with_execute_link_scripts(false)
            .install(prefix, packages)
            .await?;
        Ok(())
    }
}

fn pinned(channel: &Channel) -> anyhow::Result<Vec<RepoDataRecord>> {
    let base = channel.base_url.as_str().trim_end_matches('/');
    let mut records = Vec::new();
    for mut package in serde_json::from_str::<Vec<Value>>(PINNED_LINUX_64)? {
        let [subdir, file] = ["subdir", "fn"].map(|key| package[key].as_str().unwrap_or_default());
        package["url"] = format!("{base}/{subdir}/{file}").into();
        records.push(serde_json::from_value(package)?);
    }
    Ok(records)
}

async fn solve(
    channel: Channel,
    platform: Subdir,
    client: &reqwest::Client,
    cache: &Path,
) -> anyhow::Result<Vec<RepoDataRecord>> {
    let specs = vec![
        MatchSpec::from_str(&format!("postgresql {MAJOR_VERSION}.*"), ParseStrictness::Lenient)?,
        MatchSpec::from_str("pgvector >=0.8", ParseStrictness::Lenient)?,
    ];
    let gateway = Gateway::builder().with_client(client.clone()).with_cache_dir(cache.join("repodata")).finish();
    let available = gateway.query([channel], [platform, Subdir::NoArch], specs.clone()).recursive(true).await?;
    let system = VirtualPackage::detect(&VirtualPackageOverrides::default(), None)?;
    let virtual_packages = system.into_iter().map(Into::into).collect();
    let task = SolverTask { specs, virtual_packages, ..SolverTask::from_iter(&available.repodata) };
    Ok(resolvo::Solver.solve(task)?.records)
}
