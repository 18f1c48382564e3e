//! `check`, `equiv`, `conforms` and `compatible`.

use distinguo::{
    Comparison, Error, Evidence, Model, Options, Report, Result, StopReason, Subject, Verdict,
};

use super::presenter::{Extras, Presenter};

/// Prove a machine free of faults, a program within its protocols, a net safe, or Horn clauses solvable
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  distinguo check examples/wallet.dgo:Wallet
  distinguo check examples/programs/finally_closes.dgo")]
pub struct CheckArgs {
    /// FILE or FILE:Name; several GraphWalker files are loaded together
    #[arg(required = true)]
    model: Vec<String>,
    /// Do not look for unspecified inputs, dead transitions and overlaps that are no faults
    #[arg(long)]
    no_warnings: bool,
    /// Unfold every interleaving of a network, and every order of its copies
    #[arg(long)]
    no_reductions: bool,
}

/// Prove that two machines answer alike, or show the shortest inputs on which they differ
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  distinguo equiv examples/window.dgo:Sender examples/window.dgo:CountingSender"
)]
pub struct EquivArgs {
    /// FILE or FILE:Name
    a: String,
    /// FILE or FILE:Name, in any format
    b: String,
    #[command(flatten)]
    lemmas: Lemmas,
}

#[derive(clap::Args)]
struct Lemmas {
    /// A fact about both machines, such as `B.left == A.limit - A.used`, to prove and then use
    #[arg(long = "lemma", value_name = "CONDITION", allow_hyphen_values = true)]
    conditions: Vec<String>,
}

/// Prove that a machine answers as its specification does, wherever that is specified
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  distinguo conforms examples/retransmit.dgo:Client examples/retransmit.dgo:RestartingClient"
)]
pub struct ConformsArgs {
    /// The specification, as FILE or FILE:Name
    spec: String,
    /// The implementation, in any format
    #[arg(value_name = "IMPL")]
    implementation: String,
    #[command(flatten)]
    lemmas: Lemmas,
}

/// Can some environment keep a system's components from refusing a message, and how?
#[derive(clap::Args)]
#[command(after_help = "Example:\n  distinguo compatible examples/gear.dgo")]
pub struct CompatibleArgs {
    /// FILE or FILE:Name
    system: String,
}

pub fn check(args: &CheckArgs, presenter: &Presenter) -> Result<()> {
    let context = &presenter.context;
    let (subject, mut options) =
        (Subject::load(&args.model, &context.settings)?, context.options.clone());
    (options.warnings, options.reductions) = (!args.no_warnings, !args.no_reductions);
    match subject {
        Subject::Program(program) => {
            let answer = context.during("checking the program", || program.check(&options))?;
            conclude(Report::Program(&program, &answer), &answer.certificate, None, presenter)
        }
        Subject::Net(net) => {
            let answer = context.during("checking the net", || net.check(&options))?;
            conclude(Report::Net(&net, &answer), &answer.certificate, None, presenter)
        }
        Subject::Horn(clauses) => {
            let answer = context.during("solving the clauses", || clauses.check(&options))?;
            let Evidence { certificate, stopped, .. } = &answer.evidence;
            conclude(Report::Horn(&clauses, &answer), certificate, *stopped, presenter)
        }
        subject => {
            let model = subject.into_model()?;
            let answer = context.during(&format!("checking {}", model.name()), || {
                distinguo::check(&model, &options)
            })?;
            conclude(
                Report::Check(&model, &answer),
                &answer.evidence.certificate,
                answer.evidence.stopped,
                presenter,
            )
        }
    }
}

pub fn equiv(args: &EquivArgs, presenter: &Presenter) -> Result<()> {
    let (models, answer) = compare([&args.a, &args.b], &args.lemmas, distinguo::equiv, presenter)?;
    conclude(
        Report::Equiv(&models, &answer),
        &answer.evidence.certificate,
        answer.evidence.stopped,
        presenter,
    )
}

pub fn conforms(args: &ConformsArgs, presenter: &Presenter) -> Result<()> {
    let (models, answer) =
        compare([&args.spec, &args.implementation], &args.lemmas, distinguo::conforms, presenter)?;
    conclude(
        Report::Conforms(&models, &answer),
        &answer.evidence.certificate,
        answer.evidence.stopped,
        presenter,
    )
}

pub fn compatible(args: &CompatibleArgs, presenter: &Presenter) -> Result<()> {
    let context = &presenter.context;
    let model = context.model(std::slice::from_ref(&args.system))?;
    let answer = context.during(&format!("checking {}", model.name()), || {
        distinguo::compatible(&model, &context.options)
    })?;
    presenter.finish(Report::Compatible(&model, &answer), Extras::default())
}

fn compare(
    references: [&str; 2],
    lemmas: &Lemmas,
    question: fn(&Model, &Model, &Options) -> Result<Comparison>,
    Presenter { context, .. }: &Presenter,
) -> Result<([Model; 2], Comparison)> {
    let [a, b] = Model::load_pair(references, &context.settings)?;
    let mut options = context.options.clone();
    options.lemmas.clone_from(&lemmas.conditions);
    let answer = context.during(&format!("comparing {} and {}", a.name(), b.name()), || {
        question(&a, &b, &options)
    })?;
    Ok(([a, b], answer))
}

/// Hands on the certificate of `holds`, if `--certificate` asks for one.
fn conclude(
    report: Report,
    certificate: &Option<String>,
    stopped: Option<StopReason>,
    presenter: &Presenter,
) -> ! {
    let mut extras = Extras { stopped, ..Extras::default() };
    if report.verdict() == Verdict::Holds && presenter.context.options.certificate {
        let message = "the verdict is `holds`, but the proof lists too many states for a certificate; try --engine symbolic";
        extras.errors.extend(certificate.is_none().then(|| Error::Limit(message.into())));
        extras.certificate.clone_from(certificate);
    }
    presenter.finish(report, extras)
}
