//! The bot's files, wherever its screen runs. Each goes piece by piece.

use std::time::Duration;

use super::{Error, Result, Screen};
use crate::guest::{CallError, Connection, Presence};
use crate::protocol::{FileInfo, FileRequest, Listing, Reply};

/// Enough for one piece over a slow link, or for the disk to take a large file.
const TIMEOUT: Option<Duration> = Some(Duration::from_mins(2));

pub(crate) struct Download {
    pub(crate) file: FileInfo,
    connection: Connection,
    left: u64,
}

/// Dropping it before [`Self::finish`] leaves no file.
pub(crate) struct Upload(Connection);

impl Screen {
    /// The files of a sandbox can be reached only while its screen runs.
    pub(crate) fn start_for_files(&self) -> Result<()> {
        if self.are_files_in_reach()? { Ok(()) } else { self.start(&|step| tracing::info!("{step}")) }
    }

    pub(crate) fn list_files(&self) -> Result<Listing> {
        match self.ask_folder(FileRequest::List)? {
            (Reply::Files(listing), _) => Ok(listing),
            _ => Err(CallError::Nonsense.into()),
        }
    }

    pub(crate) fn read_file(&self, name: &str) -> Result<Download> {
        match self.ask_folder(FileRequest::Get(name.to_owned()))? {
            (Reply::File(file), connection) => Ok(Download { left: file.size, file, connection }),
            _ => Err(CallError::Nonsense.into()),
        }
    }

    pub(crate) fn write_file(&self, name: &str, size: u64) -> Result<Upload> {
        self.ask_folder(FileRequest::Put { name: name.to_owned(), size })
            .map(|(_, connection)| Upload(connection))
    }

    pub(crate) fn remove_file(&self, name: &str) -> Result<()> {
        self.ask_folder(FileRequest::Remove(name.to_owned())).map(drop)
    }

    fn are_files_in_reach(&self) -> Result<bool> {
        let place = self.attach();
        Ok(Presence::of(&self.state).published.is_some() || !place.starts_on_use()?)
    }

    fn ask_folder(&self, request: FileRequest) -> Result<(Reply, Connection)> {
        if !self.are_files_in_reach()? {
            return Err(Error::Impossible(
                "the bot's files are in its sandbox; start its screen to reach them".to_owned(),
            ));
        }
        let place = self.attach();
        let connection = place.files(request)?;
        Ok((connection.reply(TIMEOUT).map_err(|error| place.explain(error))?.0, connection))
    }
}

impl Download {
    /// `None` at the end. A file that comes with another size than it had is an error.
    pub(crate) fn next_piece(&mut self) -> Result<Option<Vec<u8>>> {
        match self.connection.reply(TIMEOUT)? {
            (Reply::Output { .. }, piece) if (1..=self.left).contains(&(piece.len() as u64)) => {
                self.left -= piece.len() as u64;
                Ok(Some(piece))
            }
            (Reply::Done, _) if self.left == 0 => Ok(None),
            _ => Err(Error::Impossible("the file has changed while it was read".to_owned())),
        }
    }
}

impl Upload {
    pub(crate) fn write(&self, piece: &[u8]) -> Result<()> {
        match Some(piece).filter(|piece| !piece.is_empty()).map(|piece| self.0.send(&(), piece)) {
            // The other side has said why it has hung up.
            Some(Err(error)) => Err(self.0.reply(TIMEOUT).err().unwrap_or(error.into()).into()),
            _ => Ok(()),
        }
    }

    /// The file may have got another name, since none is replaced.
    pub(crate) fn finish(&self) -> Result<FileInfo> {
        self.0.send(&(), &[]).ok();
        match self.0.reply(TIMEOUT)? {
            (Reply::File(file), _) => Ok(file),
            _ => Err(CallError::Nonsense.into()),
        }
    }
}
