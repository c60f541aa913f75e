//! A bot's folder of files, where its browser's downloads land. The bot can write there, so nothing in it is followed,
//! and only plain files count.

use std::fs::{self, Metadata};
use std::io::{self, Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use super::{CallError, Connection};
use crate::os::{self, Step as _, file};
use crate::protocol::{FileInfo, FileRequest, Listing, MAX_FILE, Reply};

const PIECE: u64 = 256 << 10;

const MAX_LISTED: usize = 5000;

/// In bytes. It leaves room for a number.
const MAX_NAME: usize = 245;

/// An upload leaves this much of the disk free, so that the lease and the logins can still be written.
const RESERVE: u64 = 64 << 20;

/// Longer than the server lets an upload stall.
const STALL_TIMEOUT: Duration = Duration::from_mins(2);

/// Begins the name of a file that is on its way in.
const DRAFT: &str = ".botscreen-upload-";

/// How Chromium names a download before it knows the name, and until it has all of it.
const NAMELESS_DOWNLOAD: &str = ".org.chromium.";
const PARTIAL_DOWNLOAD: &str = ".crdownload";

#[derive(Debug, thiserror::Error)]
pub(crate) enum FolderError {
    #[error("the bot's folder has no such file")]
    Missing,
    #[error(
        "a file's name must have 1 to {MAX_NAME} bytes, with no slash or control character, and cannot be . or .."
    )]
    BadName,
    #[error("a file can have at most {} GiB", MAX_FILE >> 30)]
    TooLarge,
    #[error("the bot's disk has no room for this file")]
    NoRoom,
    #[error("the file did not have the size that was given, and has not been kept")]
    WrongSize,
    #[error(transparent)]
    Os(#[from] os::Error),
    #[error(transparent)]
    Call(#[from] CallError),
}

type Result<T> = std::result::Result<T, FolderError>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Folder(pub(crate) PathBuf);

impl Folder {
    /// In a sandbox it is beside the browser's profile, and so outlasts the screen.
    pub(crate) fn beside(browser_data: &Path) -> Self {
        Self(browser_data.with_file_name("Downloads"))
    }

    pub(crate) fn answer(&self, request: FileRequest, client: &Connection) -> Result<Reply> {
        file::create_private_dir(&self.0)?;
        match request {
            FileRequest::List => self.list().map(Reply::Files),
            FileRequest::Get(name) => send(&self.locate(&name)?, client).map(|()| Reply::Done),
            FileRequest::Put { name, size } => self.receive(&name, size, client).map(Reply::File),
            FileRequest::Remove(name) => {
                let path = self.locate(&name)?;
                Ok(fs::remove_file(&path).step("remove", path).map(|()| Reply::Done)?)
            }
        }
    }

    /// Takes a file's name, or its whole path.
    pub(crate) fn locate(&self, name: &str) -> Result<PathBuf> {
        let given = self.0.join(name);
        let is_here =
            given.parent().and_then(|folder| folder.canonicalize().ok()) == self.0.canonicalize().ok();
        let name = given.file_name().filter(|_| is_here).ok_or(FolderError::Missing)?;
        // A name that is not UTF-8 is listed with replacement characters.
        let listed = || {
            self.entries()
                .map(|entry| entry.path())
                .find(|path| path.file_name().is_some_and(|other| *other.to_string_lossy() == *name))
        };
        let is_plain = |path: &PathBuf| path.symlink_metadata().is_ok_and(|about| about.is_file());
        Some(self.0.join(name)).filter(is_plain).or_else(listed).filter(is_plain).ok_or(FolderError::Missing)
    }

    fn entries(&self) -> impl Iterator<Item = fs::DirEntry> + use<> {
        fs::read_dir(&self.0).into_iter().flatten().flatten()
    }

    fn list(&self) -> Result<Listing> {
        let describe = |entry: fs::DirEntry| {
            Some(describe(&entry.path(), &entry.metadata().ok().filter(Metadata::is_file)?))
        };
        let mut files: Vec<_> =
            self.entries().filter_map(describe).filter(|file| !file.name.starts_with(DRAFT)).collect();
        files.sort_by(|one, other| one.age.total_cmp(&other.age));
        files.truncate(MAX_LISTED);
        let folder = std::path::absolute(&self.0).step("find", &self.0)?;
        Ok(Listing { folder: folder.to_string_lossy().into_owned(), files })
    }

    /// How many bytes the downloads under way have so far, or `None` if there is none.
    pub(crate) fn download_progress(&self) -> Option<u64> {
        self.list()
            .ok()?
            .files
            .iter()
            .filter(|file| file.is_downloading)
            .map(|file| file.size)
            .reduce(u64::saturating_add)
    }

    /// Says whether a file is on its way in.
    pub(crate) fn is_receiving(&self) -> bool {
        self.remove_abandoned_drafts();
        self.entries().any(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT))
    }

    fn receive(&self, name: &str, size: u64, client: &Connection) -> Result<FileInfo> {
        if !is_name(name) {
            return Err(FolderError::BadName);
        } else if size > MAX_FILE {
            return Err(FolderError::TooLarge);
        }
        self.remove_abandoned_drafts();
        if file::free_space(&self.0).is_some_and(|free| free < size + RESERVE) {
            return Err(FolderError::NoRoom);
        }
        let mut draft =
            tempfile::Builder::new().prefix(DRAFT).tempfile_in(&self.0).step("write in", &self.0)?;
        client.send(&Reply::InputTaken, &[]).map_err(CallError::from)?;
        let mut left = size;
        while let ((), piece) = client.receive(Some(STALL_TIMEOUT))?
            && !piece.is_empty()
        {
            left = left.checked_sub(piece.len() as u64).ok_or(FolderError::WrongSize)?;
            draft.write_all(&piece).step("write in", &self.0)?;
        }
        if left > 0 {
            return Err(FolderError::WrongSize);
        }
        let about =
            draft.as_file().sync_all().and_then(|()| draft.as_file().metadata()).step("write in", &self.0)?;
        Ok(describe(&self.keep(draft.into_temp_path(), name)?, &about))
    }

    /// Those of a process that has been killed.
    fn remove_abandoned_drafts(&self) {
        let is_old = |entry: &fs::DirEntry| {
            entry
                .metadata()
                .and_then(|about| about.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > 2 * STALL_TIMEOUT))
        };
        for entry in self
            .entries()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(DRAFT))
            .filter(is_old)
        {
            file::remove(&entry.path());
        }
    }

    /// Gives a file of this folder a name that a site has suggested, unless that is no name.
    pub(crate) fn rename(&self, present: &str, name: &str) -> Result<PathBuf> {
        let mut path = TempPath::try_from_path(self.locate(present)?).step("find", &self.0)?;
        path.disable_cleanup(true);
        self.keep(path, if is_name(name) { name } else { "download" })
    }

    /// No file is ever replaced: as in a browser, the next one of a name gets a number.
    fn keep(&self, mut draft: TempPath, name: &str) -> Result<PathBuf> {
        let (stem, ending) = name.split_at(name.rfind('.').filter(|dot| *dot > 0).unwrap_or(name.len()));
        let mut path = self.0.join(name);
        for number in 1_u64.. {
            match draft.persist_noclobber(&path) {
                Ok(()) => break,
                Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => draft = failure.path,
                Err(failure) => return Ok(Err(failure.error).step("write", path)?),
            }
            path = self.0.join(format!("{stem} ({number}){ending}"));
        }
        Ok(path)
    }
}

fn is_name(name: &str) -> bool {
    let is_plain = |letter: char| letter != '/' && !letter.is_control() && os::is_printable(letter);
    (1..=MAX_NAME).contains(&name.len())
        && name.chars().all(is_plain)
        && !matches!(name, "." | "..")
        && !name.starts_with(DRAFT)
}

fn describe(path: &Path, about: &Metadata) -> FileInfo {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let age = about
        .created()
        .or_else(|_| about.modified())
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default();
    let is_downloading = name.ends_with(PARTIAL_DOWNLOAD) || name.starts_with(NAMELESS_DOWNLOAD);
    FileInfo { name, size: about.len(), age: age.as_secs_f64(), is_downloading }
}

fn send(path: &Path, client: &Connection) -> Result<()> {
    let source = file::open_plain(path)?;
    let info = describe(path, &source.metadata().step("read", path)?);
    let (mut source, mut piece) = (source.take(info.size), Vec::new());
    client.send(&Reply::File(info), &[]).map_err(CallError::from)?;
    while source.by_ref().take(PIECE).read_to_end(&mut piece).step("read", path)? > 0 {
        client.send(&Reply::Output { is_stderr: false }, &piece).map_err(CallError::from)?;
        piece.clear();
    }
    Ok(())
}
