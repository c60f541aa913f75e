//! The browser's profile on the disk: getting new logins onto it and all of them off it, and keeping caches small.

use std::path::Path;
use std::time::SystemTime;

use crate::os::{self, Step as _, file};

/// For each cache.
pub(super) const MAX_CACHE: u64 = 256 << 20;

/// What Chromium does not bound by itself.
const UNBOUNDED: [&str; 3] = ["Default/Service Worker/CacheStorage", "BrowserMetrics", "Crash Reports"];

/// The starts of the names of the files and folders in which a site can keep a login. Chromium syncs its cookies itself.
const STORES: [&str; 4] = ["Local Storage", "LocalStorage", "IndexedDB", "WebStorage"];

const MAX_FILES: usize = 5000;

pub(crate) fn clear_if_too_large(cache: &Path) {
    if file::disk_use(cache) > MAX_CACHE {
        std::fs::remove_dir_all(cache).ok();
    }
}

/// Call it while no browser runs.
pub(super) fn bound_caches(data: &Path) {
    let buckets = std::fs::read_dir(data.join("Default/WebStorage")).into_iter().flatten().flatten();
    let caches: Vec<_> = buckets
        .map(|bucket| bucket.path().join("CacheStorage"))
        .chain(UNBOUNDED.map(|cache| data.join(cache)))
        .collect();
    if caches.iter().map(|cache| file::disk_use(cache)).sum::<u64>() > MAX_CACHE {
        for cache in caches {
            std::fs::remove_dir_all(cache).ok();
        }
    }
}

/// Removes all that sites have stored, and the saved tabs and caches, which can show a page as it was for someone signed in.
/// Call it while no browser runs.
pub(super) fn remove_logins(data: &Path) -> os::Result<()> {
    let others = [
        "Cookies",
        "Network",
        "Session",
        "Service Worker",
        "Cache",
        "File System",
        "Shared",
        "Storage",
        "blob_storage",
        "Login Data",
    ];
    let entries = std::fs::read_dir(data.join("Default")).into_iter().flatten().flatten();
    for entry in entries {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if STORES.iter().chain(&others).any(|start| name.starts_with(start)) {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder { std::fs::remove_dir_all(&path) } else { std::fs::remove_file(&path) }
                .step("remove", path)?;
        }
    }
    // A power cut must not bring them back.
    std::fs::File::open(data.join("Default")).and_then(|folder| folder.sync_all()).ok();
    Ok(())
}

/// Makes what Chromium has written to its stores since then outlast a power cut.
pub(super) fn sync_stores(data: &Path, since: SystemTime) {
    let is_store = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        name != "CacheStorage" && (entry.depth() != 1 || STORES.iter().any(|store| name.starts_with(store)))
    };
    let entries = walkdir::WalkDir::new(data.join("Default"))
        .into_iter()
        .filter_entry(is_store)
        .flatten()
        .take(MAX_FILES);
    for entry in entries.filter(|entry| {
        entry.path().symlink_metadata().is_ok_and(|about| about.modified().is_ok_and(|time| time >= since))
    }) {
        let opened = if entry.file_type().is_dir() {
            std::fs::File::open(entry.path()).ok()
        } else {
            file::open_plain(entry.path()).ok()
        };
        opened.map(|opened| opened.sync_all());
    }
}
