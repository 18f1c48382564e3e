//! Daemons that adapters start. Linux hands each to this process when its parent ends, which is
//! the only way to find one that has also left its process group.

use std::io;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use distinguo::Spawner;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};

pub const SPAWNER: Spawner = Spawner { spawn, release };

/// How soon an orphan that has ended stops looking alive to its adapter.
const REAPING: Duration = Duration::from_millis(50);

/// The children that were started on purpose.
static OWN: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

fn own() -> MutexGuard<'static, Vec<Pid>> {
    OWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a child that is no orphan, until it is passed to [`release`].
fn spawn(command: &mut Command) -> io::Result<Child> {
    let mut own = own();
    is_adopting();
    let child = command.spawn()?;
    own.push(Pid::from_child(&child));
    Ok(child)
}

/// Forgets a child that has been waited for. With the last one, every orphan is killed.
fn release(child: &Child) {
    let mut own = own();
    own.retain(|id| *id != Pid::from_child(child));
    while own.is_empty() && is_adopting() {
        // The end of one orphan makes orphans of its children.
        let killed = children().into_iter().filter(|id| kill_process(*id, Signal::KILL).is_ok());
        if killed.filter(|id| waitpid(Some(*id), WaitOptions::empty()).is_ok()).count() == 0 {
            break;
        }
    }
}

/// False for a process that came with children, as after a shell's `exec`: neither they nor their
/// orphans are ours to end.
fn is_adopting() -> bool {
    static ADOPTING: OnceLock<bool> = OnceLock::new();
    let reap = || {
        loop {
            std::thread::sleep(REAPING);
            let own = own();
            for orphan in children().into_iter().filter(|id| !own.contains(id)) {
                // This fails only for one that has gone already.
                let _ = waitpid(Some(orphan), WaitOptions::NOHANG);
            }
        }
    };
    *ADOPTING.get_or_init(|| {
        // The first process of a container is handed everybody's orphans.
        !getpid().is_init()
            && children().is_empty()
            && rustix::process::set_child_subreaper(Some(getpid())).is_ok()
            && std::thread::Builder::new().spawn(reap).is_ok()
    })
}

fn children() -> Vec<Pid> {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let lists = threads.filter_map(|t| std::fs::read_to_string(t.path().join("children")).ok());
    let ids: String = lists.collect();
    ids.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}
