//! Putting results into the docs.
//!
//! A page asks for a figure with the line `<!-- benchmarks ARGUMENTS -->`. What follows it, up to
//! `<!-- end -->`, is replaced by the output of `benchmarks ARGUMENTS`.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::measure::root;

const OPEN: &str = "<!-- benchmarks ";
const CLOSE: &str = "<!-- end -->";

#[derive(clap::Args)]
pub struct Args {
    /// Only the figures whose arguments start like this. If no page asks for one, it is printed
    words: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut pages: Vec<PathBuf> = std::fs::read_dir(root().join("docs"))?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<_>>()?;
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    let (mut found, mut failed) = (false, Vec::new());
    for page in pages {
        for request in requests(&std::fs::read_to_string(&page)?) {
            let words: Vec<String> = request.split_whitespace().map(String::from).collect();
            if !words.starts_with(&args.words) {
                continue;
            }
            found = true;
            let (figure, passed) = measure(&words)?;
            if !figure.is_empty() {
                let figure = format!("{figure}\n\n_`benchmarks/run {request}`; {}._", machine()?);
                let text = replaced(&std::fs::read_to_string(&page)?, &request, &figure);
                std::fs::write(&page, text.with_context(|| format!("`{request}` lacks {CLOSE}"))?)?;
            }
            failed.extend((!passed).then_some(request));
        }
    }
    if !found && !measure(&args.words)?.1 {
        failed.push(args.words.join(" "));
    }
    ensure!(failed.is_empty(), "these parts failed: {}", failed.join(", "));
    Ok(())
}

/// What a part printed, and whether it succeeded.
fn measure(words: &[String]) -> Result<(String, bool)> {
    eprintln!("== {}", words.join(" "));
    let mut part = Command::new(std::env::current_exe()?);
    let output = part.args(words).current_dir(root()).stderr(Stdio::inherit()).output()?;
    let figure = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    println!("{figure}\n");
    Ok((figure, output.status.success()))
}

fn requests(page: &str) -> Vec<String> {
    let request = |line: &str| Some(line.strip_prefix(OPEN)?.strip_suffix(" -->")?.to_owned());
    page.lines().filter_map(request).collect()
}

fn replaced(page: &str, request: &str, figure: &str) -> Option<String> {
    let marker = format!("{OPEN}{request} -->");
    let (before, rest) = page.split_once(&marker)?;
    let (_, after) = rest.split_once(CLOSE).filter(|(old, _)| !old.contains(OPEN))?;
    Some(format!("{before}{marker}\n{figure}\n{CLOSE}{after}"))
}

fn machine() -> Result<String> {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let name = name.map_or(std::env::consts::ARCH, |(_, name)| name.trim());
    let profile =
        if std::env::current_exe()?.parent().is_some_and(|folder| folder.ends_with("debug")) {
            "development"
        } else {
            "release"
        };
    Ok(format!("{profile} build, {} cores of {name}", std::thread::available_parallelism()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_requested_figure_is_replaced() {
        let page = |first: &str| {
            format!("a\n{OPEN}x y -->\n{first}\n{CLOSE}\nb\n{OPEN}x -->\nold\n{CLOSE}\n")
        };
        assert_eq!(requests(&page("old")), ["x y", "x"]);
        assert_eq!(replaced(&page("old"), "x y", "new"), Some(page("new")));
        assert_eq!(replaced(&page("old").replacen(CLOSE, "", 1), "x y", "new"), None);
    }
}
