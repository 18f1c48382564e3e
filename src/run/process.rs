//! An adapter's process, and everything that it starts.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use distinguo_solvers::Budget;

use super::{AdapterOptions, Spawner};

const LAST_LINES: usize = 20;
const LONGEST_LINE: u64 = 1000;
/// The time to clean up after the end of the input, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// The same once the budget is spent, which leaves the whole command a second.
const HURRIED_GRACE: Duration = Duration::from_millis(250);

/// How an adapter went.
#[derive(Default)]
pub(super) struct Parting {
    /// `None` unless it is a process that ended of its own accord.
    pub status: Option<ExitStatus>,
    /// The end of its standard error.
    pub last_words: Vec<String>,
}

pub(super) struct Process {
    child: Child,
    family: family::Family,
    spawner: Spawner,
    last_lines: Arc<Mutex<VecDeque<String>>>,
    listener: JoinHandle<()>,
}

impl Process {
    pub fn start(
        options: &AdapterOptions,
        job: usize,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let (program, args) = options.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (mut command, spawner) = (Command::new(program), options.spawner);
        command.args(args).env("DISTINGUO_JOB", job.to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let family = family::Family::found(&mut command, spawner)?;
        let mut child = (spawner.spawn)(&mut command)?;
        let (Some(answers), Some(requests), Some(log)) =
            (child.stdout.take(), child.stdin.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let last_lines = Arc::default();
        let kept = Arc::clone(&last_lines);
        let listener = std::thread::Builder::new().spawn(move || listen(log, &kept))?;
        Ok((Self { child, family, spawner, last_lines, listener }, answers, requests))
    }

    /// How the process ended, if it does so within the patience.
    pub fn status(&mut self, patience: Duration) -> Option<ExitStatus> {
        wait_until(patience, || !matches!(self.child.try_wait(), Ok(None)));
        self.child.try_wait().ok().flatten()
    }

    /// Remembers the descendants that are alive now, since they may leave the process group.
    pub fn note_descendants(&mut self) {
        if self.status(Duration::ZERO).is_none() {
            self.family.note_descendants(self.child.id());
        }
    }

    /// Ends the process and its descendants. With `patiently`, the process first gets time to
    /// notice that its input has ended.
    pub fn stop(mut self, patiently: bool, budget: &Budget) -> Parting {
        let status = match patiently {
            true => self.grace(budget, |process| process.status(Duration::ZERO)),
            false => self.status(Duration::ZERO),
        };
        self.family.terminate();
        // Standard error closes when the last process that inherited it has ended.
        self.grace(budget, |process| {
            process.status(Duration::ZERO).filter(|_| process.listener.is_finished())
        });
        drop(self.family);
        // These fail only if the process has ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
        (self.spawner.release)(&self.child);
        wait_until(GRACE / 10, || self.listener.is_finished());
        let mut last_lines = self.last_lines.lock().unwrap_or_else(PoisonError::into_inner);
        Parting { status, last_words: last_lines.drain(..).collect() }
    }

    fn grace(
        &mut self,
        budget: &Budget,
        ended: impl Fn(&mut Self) -> Option<ExitStatus>,
    ) -> Option<ExitStatus> {
        let start = Instant::now();
        let is_hurried = || start.elapsed() > HURRIED_GRACE && budget.is_spent();
        wait_until(GRACE, || ended(self).is_some() || is_hurried());
        ended(self)
    }
}

fn wait_until(patience: Duration, mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(1) + start.elapsed() / 10);
    }
}

fn listen(log: ChildStderr, last_lines: &Mutex<VecDeque<String>>) {
    let (mut log, mut bytes) = (BufReader::new(log), Vec::new());
    while log.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes).is_ok_and(|read| read > 0) {
        let line = String::from_utf8_lossy(&bytes).trim_end().to_owned();
        bytes.clear();
        tracing::info!("adapter: {line}");
        let mut last_lines = last_lines.lock().unwrap_or_else(PoisonError::into_inner);
        if last_lines.len() == LAST_LINES {
            last_lines.pop_front();
        }
        last_lines.push_back(line);
    }
}

#[cfg(unix)]
mod family {
    use std::collections::BTreeSet;
    use std::io;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process, kill_process_group};

    /// Leads the process group, and kills it when its input ends. That happens however this
    /// process dies, even by SIGKILL, which no handler of ours would see.
    const GUARDIAN: &str = "trap '' HUP INT TERM TTIN TTOU; read line; kill -s KILL 0";

    /// A process group, and the descendants known to have left it. Dropping it kills them all.
    pub struct Family {
        guardian: Child,
        spawner: super::Spawner,
        descendants: BTreeSet<Entry>,
    }

    impl Family {
        /// A new group, which the command will join.
        pub fn found(command: &mut Command, spawner: super::Spawner) -> io::Result<Self> {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", GUARDIAN]).process_group(0);
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            let guardian = (spawner.spawn)(&mut shell)?;
            command.process_group(guardian.id().cast_signed());
            Ok(Self { guardian, spawner, descendants: BTreeSet::new() })
        }

        pub fn note_descendants(&mut self, root: u32) {
            let folders = std::fs::read_dir("/proc").into_iter().flatten().flatten();
            let ids = folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok());
            let mut others: Vec<(Entry, i32)> = ids.filter_map(Entry::with_parent).collect();
            let mut pending = vec![root.cast_signed()];
            while let Some(ancestor) = pending.pop() {
                for (child, _) in others.extract_if(.., |(_, parent)| *parent == ancestor) {
                    pending.push(child.id);
                    self.descendants.insert(child);
                }
            }
        }

        pub fn terminate(&self) {
            self.signal(Signal::TERM);
        }

        fn signal(&self, signal: Signal) {
            // A signal fails only where its receiver has ended already.
            let _ = kill_process_group(Pid::from_child(&self.guardian), signal);
            for entry in &self.descendants {
                if let Some(id) = Pid::from_raw(entry.id)
                    && Entry::with_parent(entry.id).is_some_and(|(now, _)| now == *entry)
                    && rustix::process::getpgid(Some(id)) != Ok(Pid::from_child(&self.guardian))
                {
                    let _ = kill_process(id, signal);
                }
            }
        }
    }

    impl Drop for Family {
        fn drop(&mut self) {
            self.signal(Signal::KILL);
            let _ = self.guardian.wait();
            (self.spawner.release)(&self.guardian);
        }
    }

    /// A process in Linux's `/proc`. The start time tells it from a later one with the same id.
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    struct Entry {
        id: i32,
        started: u64,
    }

    impl Entry {
        fn with_parent(id: i32) -> Option<(Self, i32)> {
            let status = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
            // proc(5): the name in brackets is field 2, the parent 4 and the start time 22.
            let mut fields = status.rsplit_once(')')?.1.split_whitespace();
            let parent = fields.nth(1)?.parse().ok()?;
            Some((Self { id, started: fields.nth(17)?.parse().ok()? }, parent))
        }
    }
}

/// Without process groups, only the adapter itself is ended.
#[cfg(not(unix))]
mod family {
    pub struct Family;

    impl Family {
        pub fn found(_: &mut std::process::Command, _: super::Spawner) -> std::io::Result<Self> {
            Ok(Self)
        }

        pub fn note_descendants(&mut self, _: u32) {}

        pub fn terminate(&self) {}
    }
}
