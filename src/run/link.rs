//! A conversation in lines with a process or a socket, which can be given up at any moment.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use distinguo_solvers::Budget;

use super::options::{AdapterOptions, Responder};
use super::process::{Parting, Process};
use super::protocol::read_line;

/// How often a wait looks for an interrupt and for the end of the process.
const GLANCE: Duration = Duration::from_millis(50);
/// A server that was started a moment ago gets this long to listen.
const STARTUP: Duration = Duration::from_secs(2);

/// Why a request got no line back.
pub(super) enum Silence {
    /// The budget ran out.
    OutOfTime,
    /// What the adapter did, completing "the adapter ...".
    Broken(String),
}

pub(super) struct Link {
    requests: Sender<String>,
    answers: Receiver<io::Result<String>>,
    peer: Peer,
}

enum Peer {
    Process(Process),
    Socket(TcpStream),
    Responder,
}

impl Link {
    pub fn spawn(options: &AdapterOptions, job: usize) -> io::Result<Self> {
        let (process, answers, requests) = Process::start(options, job)?;
        Self::new(answers, requests, Peer::Process(process))
    }

    pub fn call(Responder(respond): Responder) -> io::Result<Self> {
        Self::around(
            move |request| respond(request).ok_or(ErrorKind::UnexpectedEof.into()),
            Peer::Responder,
        )
    }

    pub fn connect(address: &str, budget: &Budget) -> io::Result<Self> {
        let (addresses, patience) =
            (Vec::from_iter(address.to_socket_addrs()?), budget.within(STARTUP));
        let mut refusal = io::Error::from(ErrorKind::AddrNotAvailable);
        for (tried, address) in addresses.iter().cycle().enumerate() {
            if tried >= addresses.len() {
                if patience.is_spent() {
                    break;
                }
                std::thread::sleep(GLANCE);
            }
            match TcpStream::connect_timeout(address, budget.remaining().max(GLANCE)) {
                Ok(socket) => {
                    socket.set_nodelay(true)?;
                    return Self::new(
                        socket.try_clone()?,
                        socket.try_clone()?,
                        Peer::Socket(socket),
                    );
                }
                Err(cause) => refusal = cause,
            }
        }
        Err(refusal)
    }

    fn new(
        incoming: impl Read + Send + 'static,
        mut outgoing: impl Write + Send + 'static,
        peer: Peer,
    ) -> io::Result<Self> {
        let mut incoming = BufReader::new(incoming);
        let exchange = move |request: String| {
            // A peer that has stopped reading may still have said why.
            let sent = outgoing.write_all((request + "\n").as_bytes());
            let Some(line) = read_line(&mut incoming)? else {
                return sent.and(Err(ErrorKind::UnexpectedEof.into()));
            };
            if line.starts_with('{')
                && line.ends_with('}')
                && !incoming.buffer().trim_ascii().is_empty()
            {
                return Err(io::Error::new(
                    ErrorKind::InvalidData,
                    "one request got several lines",
                ));
            }
            Ok(line)
        };
        Self::around(exchange, peer)
    }

    /// An exchange can block for ever, so a thread of its own does it.
    fn around(
        mut exchange: impl FnMut(String) -> io::Result<String> + Send + 'static,
        peer: Peer,
    ) -> io::Result<Self> {
        let ((requests, to_send), (received, answers)) = (channel::<String>(), channel());
        let converse = move || to_send.iter().try_for_each(|line| received.send(exchange(line)));
        std::thread::Builder::new().spawn(converse)?;
        Ok(Self { requests, answers, peer })
    }

    pub fn exchange(&mut self, request: String, budget: &Budget) -> Result<String, Silence> {
        let mut ended = self.requests.send(request).is_err();
        loop {
            match self.answers.recv_timeout(GLANCE) {
                Ok(Ok(line)) => return Ok(line),
                Ok(Err(cause)) if cause.kind() == ErrorKind::InvalidData => {
                    return Err(Silence::Broken(format!("broke the protocol: {cause}")));
                }
                Err(RecvTimeoutError::Timeout) if !ended && budget.is_spent() => {
                    return Err(Silence::OutOfTime);
                }
                // A descendant can hold the pipe open after the process itself has ended.
                Err(RecvTimeoutError::Timeout) if !ended => ended = self.has_ended(),
                _ => return Err(Silence::Broken(self.ending())),
            }
        }
    }

    fn has_ended(&mut self) -> bool {
        let Peer::Process(process) = &mut self.peer else { return false };
        process.status(Duration::ZERO).is_some()
    }

    fn ending(&mut self) -> String {
        let Peer::Process(process) = &mut self.peer else { return "closed the connection".into() };
        match process.status(10 * GLANCE) {
            Some(status) => format!("ended ({status})"),
            None => "closed its standard output".into(),
        }
    }

    pub fn note_descendants(&mut self) {
        if let Peer::Process(process) = &mut self.peer {
            process.note_descendants();
        }
    }

    /// Ends the conversation. An `idle` peer is waiting for a request, so it gets time to see the
    /// end of its input.
    pub fn close(mut self, idle: bool, budget: &Budget) -> Parting {
        self.note_descendants();
        drop(self.requests);
        match self.peer {
            Peer::Process(process) => process.stop(idle, budget),
            Peer::Responder => Parting::default(),
            Peer::Socket(socket) => {
                // This fails only if the other side has closed it first.
                let _ = socket.shutdown(Shutdown::Both);
                Parting::default()
            }
        }
    }
}
