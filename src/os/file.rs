//! Files that only their owner can read, that are replaced whole, and that are locked with `flock(2)`.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Result, Step};

/// `sun_path` holds 108 bytes, the last of them a NUL.
pub(crate) const MAX_SOCKET_PATH: usize = 107;

/// The size past which a state file is taken for damaged. Real ones are under 1 KiB.
pub(crate) const MAX_STATE_FILE: u64 = 64 * 1024;

pub(crate) fn create_private_dir(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).step("create", path)
}

/// Options that create a missing file with mode 0600 and open it for writing.
pub(crate) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600);
    options
}

/// The bytes of a file of at most `limit` bytes, or `None` if there is no such file.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    // A FIFO in the file's place must not hang the reader.
    let opened = OpenOptions::new().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path);
    let file = match opened {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other.step("open", path)?,
    };
    let mut bytes = Vec::with_capacity(512);
    file.take(limit + 1).read_to_end(&mut bytes).step("read", path)?;
    if bytes.len() as u64 > limit {
        let cause = format!("it is larger than {} KiB", limit / 1024);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause)).step("read", path);
    }
    Ok(Some(bytes))
}

/// Like [`read`], for UTF-8 text with or without a byte order mark.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<Option<String>> {
    let bytes = read(path, limit)?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()))
}

/// Like [`read_text`], for a file in which a wrong character would do harm.
pub(crate) fn read_utf8(path: &Path, limit: u64) -> Result<Option<String>> {
    let Some(bytes) = read(path, limit)? else { return Ok(None) };
    // UTF-16 of plain letters is valid UTF-8, with a NUL after each.
    match String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')) {
        Some(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        None => {
            Err(io::Error::new(io::ErrorKind::InvalidData, "it is not saved as UTF-8")).step("read", path)
        }
    }
}

/// A small state file's trimmed text, or `None` if it is missing or cannot be read.
pub(crate) fn peek(path: &Path) -> Option<String> {
    Some(read_text(path, MAX_STATE_FILE).ok()??.trim().to_owned())
}

/// Replaces a file through `<name>.tmp`, so that readers see the old content or the new, never a
/// mix. Writers of one path must exclude each other.
pub(crate) fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let draft = path.with_added_extension("tmp");
    // One that is there may be a link or a FIFO of the bot's.
    remove(&draft);
    let written = private().create_new(true).open(&draft).and_then(|mut file| {
        file.write_all(content.as_ref())?;
        fs::rename(&draft, path)
    });
    if written.is_err() {
        remove(&draft);
    }
    written.step("write", path)
}

/// Replaces a file of the user's in one step, through any symlink, and keeps its owner and mode. A new one has mode 0600.
pub(crate) fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let dangling = || path.read_link().map(|target| path.with_file_name("").join(target));
    let path = path.canonicalize().or_else(|_| dangling()).unwrap_or_else(|_| path.to_owned());
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("/")))?;
        if let Ok(old) = path.metadata() {
            std::os::unix::fs::fchown(&draft, Some(old.uid()), None)?;
            // The old file's group may be one that we are not in.
            std::os::unix::fs::fchown(&draft, None, Some(old.gid())).ok();
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(content.as_ref())?;
        draft.as_file().sync_all()?;
        io::Result::Ok(draft.persist(&path)?)
    };
    write().map(drop).step("write", &path)
}

/// Puts a new FIFO in a path's place, and opens it so that it never ends and never blocks.
pub(crate) fn make_fifo(path: &Path) -> Result<File> {
    remove(path);
    nix::unistd::mkfifo(path, nix::sys::stat::Mode::from_bits_truncate(0o600)).step("create", path)?;
    let flags = nix::libc::O_NONBLOCK | nix::libc::O_NOFOLLOW;
    OpenOptions::new().read(true).write(true).custom_flags(flags).open(path).step("open", path)
}

/// Opens a file in a folder that the bot can write to, unless it is a link or not a plain file.
pub(crate) fn open_plain(path: &Path) -> Result<File> {
    let opened =
        OpenOptions::new().read(true).custom_flags(nix::libc::O_NONBLOCK | nix::libc::O_NOFOLLOW).open(path);
    let check = |file: File| {
        if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::InvalidInput.into()) }
    };
    opened.and_then(check).step("open", path)
}

/// Removes a file that may be gone already.
pub(crate) fn remove(path: &Path) {
    if let Err(error) = fs::remove_file(path)
        && error.kind() != io::ErrorKind::NotFound
    {
        tracing::debug!(path = %path.display(), %error, "cannot remove a file");
    }
}

/// The envelope of every JSON file and log line that is ours alone. Within a version, fields are
/// only ever added.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

const VERSION: u32 = 1;

pub(crate) fn encode_record(content: &impl Serialize) -> String {
    let record = Versioned { version: VERSION, content };
    serde_json::to_string(&record).expect("records are structs with string keys") + "\n"
}

pub(crate) fn decode_record<T: DeserializeOwned>(text: &str) -> Option<T> {
    let record: Versioned<T> = serde_json::from_str(text).ok()?;
    (record.version == VERSION).then_some(record.content)
}

pub(crate) fn save_record(path: &Path, content: &impl Serialize) -> Result<()> {
    replace(path, encode_record(content))
}

/// `None` if the record is missing, damaged or of an unknown version.
pub(crate) fn load_record<T: DeserializeOwned>(path: &Path) -> Option<T> {
    decode_record(&peek(path)?)
}

/// Takes an exclusive `flock(2)`, which lasts until every copy of the returned file is closed.
pub(crate) fn lock(path: &Path, timeout: Duration) -> Result<File> {
    let file = private().read(true).open(path).step("open", path)?;
    await_lock(&file, timeout).step("lock", path).map(|()| file)
}

/// Like [`lock`], for a file that is open already.
pub(crate) fn await_lock(file: &File, timeout: Duration) -> io::Result<()> {
    // The blocking call has no timeout, and a frozen holder must not hang us for good.
    let deadline = Instant::now() + timeout;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => {
                return Err(io::Error::new(io::ErrorKind::WouldBlock, "another process holds it"));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

/// Calls `use_path` with a name for a Unix socket that fits `sun_path` however deep its folder is.
fn with_short_path<T>(socket: &Path, use_path: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
    let (folder, name) = socket.parent().zip(socket.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let folder = File::open(folder)?;
    use_path(Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name))
}

/// Listens on a Unix socket that only our user can reach, in place of any that is there.
pub(crate) fn listen(socket: &Path) -> Result<UnixListener> {
    remove(socket);
    let listener = with_short_path(socket, UnixListener::bind).step("listen on", socket)?;
    fs::set_permissions(socket, fs::Permissions::from_mode(0o600)).step("restrict", socket)?;
    listener.set_nonblocking(true).step("listen on", socket).map(|()| listener)
}

pub(crate) fn connect(socket: &Path) -> io::Result<UnixStream> {
    with_short_path(socket, UnixStream::connect)
}

/// Like [`listen`], for datagrams. Neither a read nor a write of it ever waits.
pub(crate) fn bind(socket: &Path) -> Result<UnixDatagram> {
    remove(socket);
    let bound = with_short_path(socket, UnixDatagram::bind).step("listen on", socket)?;
    bound.set_nonblocking(true).step("listen on", socket).map(|()| bound)
}

/// Sends a datagram, unless that would have to wait.
pub(crate) fn send_to(socket: &Path, message: &[u8]) -> io::Result<()> {
    let sender = UnixDatagram::unbound()?;
    sender.set_nonblocking(true)?;
    with_short_path(socket, |path| sender.send_to(message, path)).map(drop)
}

/// The bytes that a folder takes on its disk. No link is followed.
pub(crate) fn disk_use(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.path().symlink_metadata().ok()).map(|about| about.blocks() * 512).sum()
}

/// Like [`replace`], for a disk that is full. `spare` must be no shorter than the content, and is used up.
pub(crate) fn replace_by_spare(path: &Path, spare: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        let mut file = OpenOptions::new().write(true).open(spare)?;
        file.write_all(content)?;
        file.set_len(content.len() as u64)?;
        fs::rename(spare, path)
    };
    write().step("write", path)
}

/// The bytes that we can still write on the file system of `path`. `None` if it has no size, or is missing.
pub(crate) fn free_space(path: &Path) -> Option<u64> {
    let disk = nix::sys::statvfs::statvfs(path).ok().filter(|disk| disk.blocks() > 0)?;
    Some(disk.blocks_available() * disk.fragment_size())
}
