//! `files`.

use std::fs::File;
use std::io::{self, Read as _, Write};
use std::path::Path;

use anyhow::{Context as _, ensure};
use indicatif::HumanBytes;

use super::arguments::FilesCommand;
use super::output::{self, inert, say};
use crate::os::Step as _;
use crate::screen::{Download, Screen};

const PIECE: usize = 256 << 10;

pub(super) fn run(screen: &Screen, command: FilesCommand) -> anyhow::Result<()> {
    screen.start_for_files()?;
    match command {
        FilesCommand::List(format) if format.json => output::json(&screen.list_files()?.files)?,
        FilesCommand::List(_) => {
            let rows = screen.list_files()?.files.into_iter().map(|file| {
                let made = if file.is_downloading {
                    "downloading".to_owned()
                } else {
                    output::local_time(crate::os::unix_time() - file.age)
                };
                [HumanBytes(file.size).to_string(), made, inert(&file.name)]
            });
            output::table(["SIZE", "MADE", "NAME"], rows.collect())?;
        }
        FilesCommand::Get { name, destination } => get(screen, &name, &destination)?,
        FilesCommand::Put { file } => put(screen, &file)?,
        FilesCommand::Rm { name } => {
            screen.remove_file(&name).with_context(|| format!("cannot remove {name:?}"))?;
        }
        FilesCommand::Path => say!("{}", inert(&screen.list_files()?.folder))?,
    }
    Ok(())
}

fn get(screen: &Screen, name: &str, destination: &Path) -> anyhow::Result<()> {
    let mut download = screen.read_file(name).with_context(|| format!("cannot get {name:?}"))?;
    if destination == "-" {
        return copy(&mut download, &mut io::stdout().lock());
    }
    // The name is the caller's own, since a sandbox could give any.
    let path = if destination.is_dir() {
        destination.join(Path::new(name).file_name().unwrap_or_default())
    } else {
        destination.to_owned()
    };
    if path.metadata().is_ok_and(|about| !about.is_file()) {
        return copy(&mut download, &mut File::create(&path).step("write", &path)?);
    }
    // A copy that fails leaves what was there.
    let mut draft = tempfile::NamedTempFile::new_in(path.with_file_name(".")).step("write", &path)?;
    copy(&mut download, &mut draft)?;
    Ok(draft.persist(&path).map(drop).map_err(io::Error::from).step("write", &path)?)
}

fn copy(download: &mut Download, output: &mut impl Write) -> anyhow::Result<()> {
    while let Some(piece) = download.next_piece()? {
        output.write_all(&piece)?;
    }
    Ok(output.flush()?)
}

fn put(screen: &Screen, path: &Path) -> anyhow::Result<()> {
    let about = path.metadata().step("read", path)?;
    ensure!(about.is_file(), "{} is not a plain file", path.display());
    let (mut source, mut piece) = (File::open(path).step("read", path)?, vec![0; PIECE]);
    let upload = screen.write_file(&path.file_name().unwrap_or_default().to_string_lossy(), about.len())?;
    while let length @ 1.. = source.read(&mut piece).step("read", path)? {
        upload.write(&piece[..length])?;
    }
    Ok(say!("{}", inert(&upload.finish()?.name))?)
}
