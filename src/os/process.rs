//! Other processes, held by pidfd so that a signal can never reach a stranger who reused the pid.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use procfs::process::{FDTarget, Process as Entry, Stat};
use rustix::process::{Pid, PidfdFlags, WaitOptions, pidfd_open, pidfd_send_signal, wait};

pub(crate) use rustix::process::Signal;

/// One living process. Facts read through it are about that process, or missing once it is gone.
#[derive(Debug)]
pub(crate) struct Process {
    entry: Entry,
    handle: OwnedFd,
}

impl Process {
    /// `None` if there is no such process, or it is a zombie.
    pub(crate) fn open(pid: i32) -> Option<Self> {
        let entry = Entry::new(pid).ok()?;
        let handle = pidfd_open(Pid::from_raw(pid)?, PidfdFlags::empty()).ok()?;
        // The /proc folder was opened first. If it still answers, the pid was not reused in between.
        let process = Self { entry, handle };
        (process.stat().is_some() && !process.wait(Instant::now())).then_some(process)
    }

    pub(crate) fn current() -> Option<Self> {
        Self::open(std::process::id().cast_signed())
    }

    /// Every process that we can see, opened one at a time.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::open(entry.file_name().to_str()?.parse().ok()?))
    }

    pub(crate) fn pid(&self) -> i32 {
        self.entry.pid
    }

    pub(crate) fn stat(&self) -> Option<Stat> {
        self.entry.stat().ok()
    }

    pub(crate) fn arguments(&self) -> Vec<String> {
        self.entry.cmdline().unwrap_or_default()
    }

    /// The arguments joined by spaces, which is also how Chromium rewrites its own.
    pub(crate) fn command_line(&self) -> String {
        self.arguments().join(" ")
    }

    /// Where an absolute path of the process leads. In a container, that is not where it leads for us.
    pub(crate) fn resolve(&self, path: &Path) -> Option<PathBuf> {
        Some(Path::new(&format!("/proc/{}/root", self.pid())).join(path.strip_prefix("/").ok()?))
    }

    /// Says whether it is in a pid namespace other than ours.
    pub(crate) fn is_in_inner_namespace(&self) -> bool {
        let namespace = |process: &str| std::fs::read_link(format!("/proc/{process}/ns/pid")).ok();
        namespace(&self.pid().to_string()).is_some_and(|theirs| Some(theirs) != namespace("self"))
    }

    /// A variable of the environment that the process started with.
    pub(crate) fn variable(&self, name: &str) -> Option<OsString> {
        self.entry.environ().ok()?.remove(std::ffi::OsStr::new(name))
    }

    /// The start time in Unix seconds, by the sum that Hermes uses. It moves when the clock steps.
    #[expect(clippy::cast_precision_loss, reason = "both counts are far below 2^52")]
    pub(crate) fn start_time(&self) -> Option<f64> {
        use procfs::CurrentSI as _;
        let boot = procfs::KernelStats::current().ok()?.btime as f64;
        Some(boot + self.stat()?.starttime as f64 / procfs::ticks_per_second() as f64)
    }

    pub(crate) fn age(&self) -> Option<Duration> {
        let since_boot = Duration::from(nix::time::ClockId::CLOCK_BOOTTIME.now().ok()?);
        let started = Duration::from_millis(self.stat()?.starttime * 1000 / procfs::ticks_per_second());
        Some(since_boot.saturating_sub(started))
    }

    /// Proportional set size in bytes: shared pages are divided among their users.
    pub(crate) fn memory(&self) -> Option<u64> {
        let rollup = self.entry.smaps_rollup().ok()?.memory_map_rollup;
        rollup.iter().next()?.extension.map.get("Pss").copied()
    }

    /// In bytes, the memory that no file backs, with shared pages counted in full. It is quick to read.
    pub(crate) fn resident_data(&self) -> u64 {
        self.entry.status().map_or(0, |status| {
            [status.rssanon, status.rssshmem, status.vmswap].into_iter().flatten().sum::<u64>() << 10
        })
    }

    /// The same, with shared pages divided among their users.
    pub(crate) fn proportional_data(&self) -> Option<u64> {
        let rollup = self.entry.smaps_rollup().ok()?.memory_map_rollup;
        let sizes = &rollup.iter().next()?.extension.map;
        Some(sizes.get("Pss_Anon")? + sizes.get("Pss_Shmem")? + sizes.get("SwapPss").unwrap_or(&0))
    }

    pub(crate) fn cpu_time(&self) -> Duration {
        self.stat().map_or(Duration::ZERO, |stat| {
            Duration::from_millis((stat.utime + stat.stime) * 1000 / procfs::ticks_per_second())
        })
    }

    pub(crate) fn children(&self) -> Vec<Self> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.pid())).into_iter().flatten().flatten();
        let lists: Vec<_> = threads
            .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
            .collect();
        let children = lists
            .iter()
            .flat_map(|list| list.split_whitespace())
            .filter_map(|pid| Self::open(pid.parse().ok()?));
        children.filter(|child| child.stat().is_some_and(|stat| stat.ppid == self.pid())).collect()
    }

    /// This process and all its descendants.
    pub(crate) fn family(self) -> Vec<Self> {
        self.children().into_iter().flat_map(Self::family).chain([self]).collect()
    }

    /// From 0 to 1000. The higher it is, the sooner the kernel picks this process when memory runs out.
    pub(crate) fn set_oom_score(&self, score: u64) {
        std::fs::write(format!("/proc/{}/oom_score_adj", self.pid()), score.to_string()).ok();
    }

    /// The files that the process has open.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        self.descriptors()
            .filter_map(|target| if let FDTarget::Path(path) = target { Some(path) } else { None })
            .collect()
    }

    /// The inodes of the sockets that the process has open.
    pub(crate) fn sockets(&self) -> Vec<u64> {
        self.descriptors()
            .filter_map(|target| if let FDTarget::Socket(inode) = target { Some(inode) } else { None })
            .collect()
    }

    fn descriptors(&self) -> impl Iterator<Item = FDTarget> {
        self.entry.fd().into_iter().flatten().flatten().map(|descriptor| descriptor.target)
    }

    /// Says whether the signal was sent. It is not if the process is gone or is not ours to signal.
    pub(crate) fn signal(&self, signal: Signal) -> bool {
        pidfd_send_signal(&self.handle, signal).is_ok()
    }

    /// Says whether the process ended by the deadline.
    pub(crate) fn wait(&self, deadline: Instant) -> bool {
        super::readable(&[self.as_fd()], Some(deadline))[0]
    }
}

/// Readable once the process has ended.
impl AsFd for Process {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.handle.as_fd()
    }
}

/// Every process that we can see, with the environment that it started with. It opens no pidfd.
pub(crate) fn table() -> impl Iterator<Item = (Stat, HashMap<OsString, OsString>)> {
    let entries = procfs::process::all_processes().into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.stat().ok()?, entry.environ().unwrap_or_default())))
}

/// How many tasks have lately wanted each core.
pub(crate) fn load_per_core() -> f64 {
    use procfs::Current as _;
    let cores =
        std::thread::available_parallelism().map_or(1, |cores| u32::try_from(cores.get()).unwrap_or(1));
    procfs::LoadAverage::current().map_or(0.0, |load| f64::from(load.one) / f64::from(cores))
}

/// The process of a thread, and how many seccomp filters the thread is under.
pub(crate) fn of_thread(thread: i32) -> Option<(i32, usize)> {
    let status = std::fs::read(format!("/proc/{thread}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let field = |name: &str| status.lines().find_map(|line| Some(line.strip_prefix(name)?.trim()));
    Some((
        field("Tgid:")?.parse().ok()?,
        field("Seccomp_filters:").and_then(|count| count.parse().ok()).unwrap_or(0),
    ))
}

/// A descriptor that is readable once a child has ended, as it may have already.
pub(crate) fn exit_of(child: &Child) -> io::Result<OwnedFd> {
    Ok(pidfd_open(Pid::from_child(child), PidfdFlags::empty())?)
}

/// Signals the process group of a child, by the child's id. Call it before the child is reaped, while that id is its own.
pub(crate) fn signal_group(child: impl Into<Option<u32>>, signal: Signal) {
    if let Some(leader) = child.into().and_then(|pid| Pid::from_raw(pid.cast_signed())) {
        rustix::process::kill_process_group(leader, signal).ok();
    }
}

/// Makes orphaned descendants our children, and not those of init.
pub(crate) fn adopt_orphans() -> io::Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

/// Sets the name under which `top` shows this process.
pub(crate) fn set_name(name: &std::ffi::CStr) -> io::Result<()> {
    Ok(nix::sys::prctl::set_name(name)?)
}

/// Asks processes to end, and kills those that are still there after `grace`.
pub(crate) fn end(processes: &[Process], grace: Duration) {
    // A stopped process handles no signal until it is continued.
    signal_and_wait(processes, &[Signal::TERM, Signal::CONT], grace);
    kill(processes);
}

/// A killed process is gone at once, unless it is stuck in the kernel, so the wait is short.
pub(crate) fn kill(processes: &[Process]) {
    signal_and_wait(processes, &[Signal::KILL], Duration::from_millis(250));
}

fn signal_and_wait(processes: &[Process], signals: &[Signal], timeout: Duration) {
    let signalled: Vec<_> =
        processes.iter().filter(|process| signals.iter().all(|signal| process.signal(*signal))).collect();
    let deadline = Instant::now() + timeout;
    for process in signalled {
        process.wait(deadline);
    }
}

/// Makes a child, and all that it starts, likelier to be picked when memory runs out. Raising the
/// score needs no privilege, unlike lowering our own.
pub(crate) fn raise_oom_score(child: i32, by: i32) {
    let path = format!("/proc/{child}/oom_score_adj");
    let score = super::file::peek(path.as_ref()).and_then(|score| score.parse::<i32>().ok()).unwrap_or(0);
    if let Err(error) = std::fs::write(&path, (score + by).min(1000).to_string()) {
        tracing::debug!(%error, "cannot write {path}");
    }
}

/// How a process ended, as the rest of a sentence that begins with its name.
pub(crate) fn describe_exit(status: ExitStatus) -> String {
    match (status.code(), status.signal().map(nix::sys::signal::Signal::try_from)) {
        (Some(code), _) => format!("exited with status {code}"),
        (None, Some(Ok(signal))) => format!("was killed by {signal}"),
        (None, _) => "was killed".to_owned(),
    }
}

/// The status that a shell would report for a process that has ended.
pub(crate) fn shell_status(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| code.try_into().ok()).unwrap_or(1)
}

/// Collects every child that has ended.
pub(crate) fn reap() -> Vec<(i32, ExitStatus)> {
    let ended = std::iter::from_fn(|| wait(WaitOptions::NOHANG).ok().flatten());
    ended.map(|(pid, status)| (pid.as_raw_pid(), ExitStatus::from_raw(status.as_raw()))).collect()
}
