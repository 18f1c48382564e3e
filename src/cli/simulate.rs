//! The `simulate` command.

use std::io::{self, BufReader, ErrorKind};
use std::net::{TcpListener, TcpStream};

use distinguo_solvers::with_deep_stack;

use super::{Context, Outcome, remark};
use crate::error::{Error, Result};
use crate::formats;
use crate::run::Simulator;
use crate::step::describe_params;

/// Act as an implementation: answer the adapter protocol on standard input and output
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  distinguo run suite.jsonl -- distinguo simulate examples/turnstile.dgo
  echo '{"input": "coin", "args": [100]}' | distinguo simulate examples/turnstile.dgo"#)]
pub(super) struct Args {
    /// FILE or FILE:Name; several GraphWalker files are loaded together
    #[arg(required = true)]
    model: Vec<String>,
    /// Serve each connection to this address instead; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
}

pub(super) fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let model = formats::load_together(&args.model, &context.settings)?;
    let params = crate::verify::pick_params(&model, &context.options)?;
    let simulator = Simulator::new(&model, &params)?;
    if model.params().any(|param| param.fixed.is_none()) {
        remark(&format!("using {}, unless a reset gives other values", describe_params(&params)));
    }
    match &args.listen {
        Some(address) => listen(address, &simulator)
            .map_err(|cause| Error::Usage(format!("cannot listen at {address}: {cause}")))?,
        None => match simulator.serve(io::stdin().lock(), io::stdout().lock()) {
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                return Err(Error::Usage(format!("standard input or output failed: {cause}")));
            }
            _ => {}
        },
    }
    Ok(Outcome::plain(""))
}

fn listen(address: &str, simulator: &Simulator) -> io::Result<()> {
    let listener = TcpListener::bind(address)?;
    remark(&format!("listening at {}", listener.local_addr()?));
    let serve = |socket: TcpStream| {
        let served = with_deep_stack(|| simulator.clone().serve(BufReader::new(&socket), &socket));
        served.unwrap_or_else(|cause| tracing::info!("a connection ended: {cause}"));
    };
    std::thread::scope(|scope| {
        for socket in listener.incoming() {
            let socket = socket?;
            scope.spawn(move || serve(socket));
        }
        Ok(())
    })
}
