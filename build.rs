//! Derives versions from the source, so that a new binary redoes exactly the work that it would do
//! differently: one for cached facts, one for linked rows, and one for the text index.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

const EXTRACTOR_SOURCES: &[&str] = &["src/lang", "src/model", "Cargo.lock"];
const INDEX_SOURCES: &[&str] =
    &["src/link", "src/graph", "src/frameworks", "src/source", "src/flow/course.rs", "src/search/importance.rs"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=Cargo.lock");
    let mut hasher = DefaultHasher::new();
    hash_tree(Path::new("src/search"), &mut hasher)?;
    println!("cargo::rustc-env=TEXT_INDEX_VERSION={:016x}", hasher.finish());

    // The index depends on all that the facts do, so one hasher runs on from the first to the second.
    let mut hasher = DefaultHasher::new();
    for (variable, sources) in [("EXTRACTOR_VERSION", EXTRACTOR_SOURCES), ("INDEX_VERSION", INDEX_SOURCES)] {
        for source in sources {
            hash_tree(Path::new(source), &mut hasher)?;
        }
        println!("cargo::rustc-env={variable}={:016x}", hasher.finish());
    }
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        children.sort();
        for child in children {
            hash_tree(&child, hasher)?;
        }
    } else if path.is_file() {
        path.hash(hasher);
        fs::read(path)?.hash(hasher);
    }
    Ok(())
}
