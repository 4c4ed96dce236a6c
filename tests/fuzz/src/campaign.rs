//! Running libFuzzer on each target in turn, in a process of its own.

use std::{
    env,
    fs::{self, File},
    path::Path,
    process::{self, Command},
};

use anyhow::{Context, Result, ensure};
use clap::{Parser, builder::PossibleValuesParser};

use crate::{TARGETS, Target};

/// Names the target of a child process.
const CHILD: &str = "TENON_FUZZ_TARGET";

/// Searches for input that breaks a parser. Each target keeps its corpus and findings in target/fuzz/TARGET.
#[derive(Parser)]
#[command(name = "cargo xtask fuzz", bin_name = "cargo xtask fuzz")]
struct Args {
    /// The targets to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(TARGETS.iter().map(|target| target.name)))]
    targets: Vec<String>,
    /// How long to spend on each
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

/// In a child, returns its target. Otherwise runs the children that the command line asks for, and exits.
pub fn start() -> &'static Target {
    if let Some(target) = TARGETS.iter().find(|target| env::var_os(CHILD).is_some_and(|it| it == target.name))
    {
        return target;
    }
    let Args { targets, seconds } = Args::parse();
    let mut code = 0;
    for target in TARGETS.iter().filter(|it| targets.is_empty() || targets.iter().any(|name| name == it.name))
    {
        if let Err(error) = fuzz(target, seconds) {
            eprintln!("error: {}: {error:#}", target.name);
            code = 1;
        }
    }
    process::exit(code)
}

fn fuzz(target: &Target, seconds: u32) -> Result<()> {
    let dir = std::path::absolute(target.name)?;
    prepare(target, &dir).with_context(|| format!("cannot write to {}", dir.display()))?;
    let mut command = Command::new(env::current_exe()?);
    command.env(CHILD, target.name).current_dir(&dir).stderr(File::create(dir.join("log"))?);
    // Earlier findings go first, so that a fault is reported until it is fixed.
    command.args(["corpus", "findings", "-artifact_prefix=findings/", "-dict=words", "-max_len=8192"]);
    command.args(["-timeout=5", "-rss_limit_mb=1024", &format!("-max_total_time={seconds}")]);
    let status = command.status().context("cannot run libFuzzer")?;

    let log = String::from_utf8_lossy(&fs::read(dir.join("log"))?).into_owned();
    let is_progress = |line: &&str| line.starts_with('#') || line.starts_with("\tNEW_FUNC");
    let last_progress = log.lines().rev().position(|line| is_progress(&line)).unwrap_or(usize::MAX);
    let ending: Vec<_> = log.lines().skip(log.lines().count().saturating_sub(last_progress)).collect();
    ensure!(status.success(), "failed ({status}); see {}\n{}", dir.display(), ending.join("\n"));

    // As in `#81920 DONE cov: 312 ft: …`.
    let done = log.lines().find(|line| line.contains("\tDONE")).unwrap_or_default();
    let words: Vec<_> = done.trim_start_matches('#').split_whitespace().collect();
    let [inputs, _, "cov:", edges, ..] = words[..] else { anyhow::bail!("libFuzzer gave no summary") };
    println!("{:<14}{inputs:>10} inputs{edges:>7} edges", target.name);
    Ok(())
}

fn prepare(target: &Target, dir: &Path) -> Result<()> {
    fs::create_dir_all(dir.join("corpus"))?;
    fs::create_dir_all(dir.join("findings"))?;
    for (index, seed) in target.seeds.iter().enumerate() {
        fs::write(dir.join(format!("corpus/seed-{index}")), seed)?;
    }
    let escaped = |word: &str| word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    let lines = target.words.split(' ').map(|word| format!("\"{}\"\n", escaped(word)));
    Ok(fs::write(dir.join("words"), lines.collect::<String>())?)
}
