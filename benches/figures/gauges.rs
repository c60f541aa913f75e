//! What the kernel says that processes use.

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use procfs::CurrentSI as _;

use crate::fixture::Process;

/// Proportional set size, in MiB.
pub(crate) fn pss(processes: &[Process]) -> f64 {
    memory(processes, &["Pss:"])
}

/// The same without the pages of files, which the kernel can drop.
pub(crate) fn anonymous_and_shared(processes: &[Process]) -> f64 {
    memory(processes, &["Pss_Anon:", "Pss_Shmem:"])
}

/// The pages that it has written, in MiB. Unlike PSS, that does not depend on which of its code is mapped just now.
pub(crate) fn data(process: &Process) -> f64 {
    memory(std::slice::from_ref(process), &["Anonymous:"])
}

fn memory(processes: &[Process], fields: &[&str]) -> f64 {
    processes.iter().map(|process| sum(&process.proc_file("smaps_rollup"), fields)).sum::<f64>() / 1024.0
}

/// How often the process's thread of this name has gone to sleep.
pub(crate) fn wakeups(process: &Process, name: &str) -> f64 {
    let statuses =
        threads(process).into_iter().map(|thread| process.proc_file(&format!("task/{thread}/status")));
    let mut named = statuses.filter(|status| status.starts_with(&format!("Name:\t{name}\n")));
    sum(&named.next().unwrap(), &["voluntary_ctxt_switches:"])
}

pub(crate) fn threads(process: &Process) -> Vec<String> {
    let entries = std::fs::read_dir(format!("/proc/{}/task", process.pid)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// The processor time so far of all processes with these names, in milliseconds. Docker's are not in our namespaces.
pub(crate) fn cpu(names: &[&str]) -> f64 {
    let all = procfs::process::all_processes().unwrap().flatten().filter_map(|entry| entry.stat().ok());
    all.filter(|stat| names.contains(&stat.comm.as_str())).filter_map(|stat| cpu_time(stat.pid)).sum()
}

/// The time for which the machine's cores have worked so far, in milliseconds.
pub(crate) fn busy_time() -> f64 {
    let all = procfs::KernelStats::current().unwrap().total;
    (all.user_ms() + all.nice_ms() + all.system_ms() + all.softirq_ms().unwrap_or_default()) as f64
}

pub(crate) fn cpu_of(processes: &[Process]) -> f64 {
    processes.iter().filter_map(|process| cpu_time(process.pid)).sum()
}

fn cpu_time(pid: i32) -> Option<f64> {
    let time = std::time::Duration::from(clock_getcpuclockid(Pid::from_raw(pid)).ok()?.now().ok()?);
    Some(time.as_secs_f64() * 1000.0)
}

fn sum(table: &str, fields: &[&str]) -> f64 {
    let values = table.lines().filter_map(|line| fields.iter().find_map(|field| line.strip_prefix(field)));
    values.map(|value| value.split_whitespace().next().unwrap().parse::<f64>().unwrap()).sum()
}
