//! Work on other threads, which still gets done when the machine will give us no more of them.

use std::any::Any;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::Builder;
use std::time::Duration;

use super::lock;

/// Work that no thread has begun within this time goes to the reserve.
const START_TIMEOUT: Duration = Duration::from_millis(100);

type Job = Arc<Mutex<Option<Box<dyn FnOnce() + Send>>>>;

static RESERVE: OnceLock<mpsc::Sender<Job>> = OnceLock::new();

fn take_and_run(job: &Job) {
    let work = lock(job).take();
    if let Some(work) = work {
        work();
    }
}

/// Keeps one of the present runtime's threads for good, so the runtime must end with `shutdown_background`. Tokio panics if it
/// has no thread and can start none; with one, it queues the work.
pub(crate) fn reserve_thread() -> io::Result<()> {
    Builder::new().spawn(|| ())?.join().ok();
    let (sender, jobs) = mpsc::channel();
    if RESERVE.set(sender).is_ok() {
        tokio::task::spawn_blocking(move || jobs.iter().for_each(|job| take_and_run(&job)));
    }
    Ok(())
}

/// Runs work that may block off the runtime's thread.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    *run_boxed(Box::new(|| Box::new(work()))).await.downcast().expect("it is what `work` has returned")
}

/// It is not generic, or each caller would add a copy of tokio's task code to the build.
async fn run_boxed(work: Box<dyn FnOnce() -> Box<dyn Any + Send> + Send>) -> Box<dyn Any + Send> {
    let (sender, mut outcome) = tokio::sync::oneshot::channel();
    let job: Job =
        Arc::new(Mutex::new(Some(Box::new(|| drop(sender.send(catch_unwind(AssertUnwindSafe(work))))))));
    let copy = Arc::clone(&job);
    tokio::task::spawn_blocking(move || take_and_run(&copy));
    let outcome = if let Ok(outcome) = tokio::time::timeout(START_TIMEOUT, &mut outcome).await {
        outcome
    } else {
        RESERVE.get().filter(|_| lock(&job).is_some()).map(|reserve| reserve.send(job));
        outcome.await
    };
    match outcome {
        Ok(outcome) => outcome.unwrap_or_else(|panic| resume_unwind(panic)),
        // The runtime is shutting down.
        Err(_) => std::future::pending().await,
    }
}

/// Does the work for each item on a thread of its own, or else on this one.
pub(crate) fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items
            .iter()
            .map(|item| Builder::new().spawn_scoped(scope, || work(item)).map_err(|_| item))
            .collect();
        let finish = |thread: Result<std::thread::ScopedJoinHandle<'_, R>, &T>| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(item) => work(item),
        };
        threads.into_iter().map(finish).collect()
    })
}

/// Says whether this many more threads could run.
pub(super) fn has_room_for(count: usize) -> bool {
    let gate = std::sync::RwLock::new(());
    std::thread::scope(|scope| {
        let _closed = gate.write();
        (0..count)
            .all(|_| Builder::new().stack_size(1 << 16).spawn_scoped(scope, || drop(gate.read())).is_ok())
    })
}
