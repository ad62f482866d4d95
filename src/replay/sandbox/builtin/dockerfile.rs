//! Reads a Dockerfile into steps that need no image, and refuses those that do.

use super::words;
use crate::replay::{
    sandbox::{Env, Exec},
    task::{self, Task},
};
use anyhow::{Context, Result, bail, ensure};
use globset::GlobBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::{
    fs,
    path::{Component, Path, PathBuf},
};

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// How to make a task's environment, and the folder and variables that it then has.
#[derive(Debug)]
pub struct Recipe {
    /// Each with the line that asked for it.
    pub(super) instructions: Vec<(String, Instruction)>,
    pub(super) workdir: String,
    pub(super) env: Env,
}

#[derive(Debug)]
pub enum Instruction {
    MakeFolder(String),
    /// To an absolute path, which ends in `/` if it must be a folder.
    Copy(Source, String),
    Run(Exec),
}

/// A file or folder that is known to lie inside the build context.
#[derive(Debug)]
pub struct Source {
    pub path: PathBuf,
    pub name: PathBuf,
    /// What a folder holds, relative to it.
    pub contents: Option<Vec<PathBuf>>,
    pub mode: Option<u32>,
}

pub fn base_env() -> Env {
    let variables = [("PATH", PATH), ("HOME", "/root")];
    Env::from(variables.map(|(name, value)| (name.to_owned(), value.to_owned())))
}

impl Recipe {
    pub(super) fn of(task: &Task) -> Result<Recipe> {
        let config = task.config();
        ensure!(task.compose.is_none(), "it has a Compose file");
        ensure!(
            config.environment.mounts.is_empty(),
            "it mounts the host's files"
        );
        for part in task.stages.iter().map(|stage| &stage.task).chain([task]) {
            ensure!(part.verifier.is_none(), "it has a separate verifier");
            let config = part.config();
            let hook_users = config.verifier.collect.iter().map(|hook| &hook.user);
            for user in hook_users
                .chain([&config.agent.user, &config.verifier.user])
                .flatten()
            {
                require_root(&user.to_string())?;
            }
        }
        let dockerfile = task.dockerfile()?.context("it has only an image")?;
        let mut reader = Reader::new(&task.environment_dir())?;
        for line in logical_lines(&dockerfile) {
            let read = reader.read(&line);
            read.with_context(|| format!("`{line:.80}`"))?;
        }
        if let Some(workdir) = &config.environment.workdir {
            reader.enter(&format!("WORKDIR {workdir}"), workdir);
        }
        reader.recipe.env.extend(config.environment.env.clone());
        Ok(reader.recipe)
    }
}

fn require_root(user: &str) -> Result<()> {
    let is_root = user.split(':').all(|part| matches!(part, "root" | "0"));
    ensure!(is_root, "there is no user but root, so no {user:?}");
    Ok(())
}

/// Without comments, and with continued lines joined.
fn logical_lines(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut current = String::new();
    for line in text.trim_start_matches('\u{feff}').lines() {
        if line.trim().is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        match line.trim_end().strip_suffix('\\') {
            Some(start) => current += start,
            None => lines.push((std::mem::take(&mut current) + line).trim().to_owned()),
        }
    }
    lines.extend((!current.trim().is_empty()).then(|| current.trim().to_owned()));
    lines
}

struct Reader {
    context: PathBuf,
    ignored: Gitignore,
    recipe: Recipe,
    build_args: Env,
    shell: Vec<String>,
    has_base: bool,
}

impl Reader {
    fn new(context: &Path) -> Result<Self> {
        let mut ignored = GitignoreBuilder::new("");
        if context.join(".dockerignore").is_file() {
            let file = task::resolve_within(context, Path::new(".dockerignore"))?;
            let rules = fs::read_to_string(file)?;
            let rules = rules.lines().map(str::trim);
            for rule in rules.filter(|rule| !rule.is_empty() && !rule.starts_with('#')) {
                // Unlike Git's, Docker's rules all start at the top.
                let (sign, path) = rule.split_at(usize::from(rule.starts_with('!')));
                let path = path.trim_start_matches("./").trim_matches('/');
                ignored.add_line(None, &format!("{sign}/{path}"))?;
            }
        }
        Ok(Self {
            context: context.canonicalize()?,
            ignored: ignored.build()?,
            recipe: Recipe {
                instructions: Vec::new(),
                workdir: "/".to_owned(),
                env: base_env(),
            },
            build_args: Env::new(),
            shell: vec!["/bin/sh".to_owned(), "-c".to_owned()],
            has_base: false,
        })
    }

    fn read(&mut self, line: &str) -> Result<()> {
        let (keyword, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let rest = rest.trim();
        let mut variables = self.build_args.clone();
        variables.extend(self.recipe.env.clone());
        match keyword.to_uppercase().as_str() {
            "FROM" => {
                ensure!(!self.has_base, "several stages need an image builder");
                self.has_base = true;
            }
            "WORKDIR" => self.enter(line, &words::expand(rest, &variables)?),
            "ENV" => self.recipe.env.extend(assignments(rest, &variables)?),
            "ARG" => {
                for word in words::split(rest, &variables)? {
                    let default = word.split_once('=');
                    self.build_args
                        .extend(default.map(|(k, v)| (k.into(), v.into())));
                }
            }
            "COPY" => self.copy(line, rest, &variables)?,
            "RUN" => self.run(line, rest, variables)?,
            "SHELL" => self.shell = serde_json::from_str(rest)?,
            "USER" => require_root(&words::expand(rest, &variables)?)?,
            // Harbor replaces the command, and the others only describe the image.
            "CMD" | "LABEL" | "EXPOSE" | "MAINTAINER" | "STOPSIGNAL" => {}
            _ => bail!("{keyword} is not supported"),
        }
        Ok(())
    }

    fn push(&mut self, line: &str, instruction: Instruction) {
        let instructions = &mut self.recipe.instructions;
        instructions.push((line.to_owned(), instruction));
    }

    fn enter(&mut self, line: &str, folder: &str) {
        self.recipe.workdir = self.absolute(folder);
        self.push(line, Instruction::MakeFolder(self.recipe.workdir.clone()));
    }

    fn absolute(&self, path: &str) -> String {
        let path = without_dots(&Path::new(&self.recipe.workdir).join(path));
        format!("/{}", path.display())
    }

    fn run(&mut self, line: &str, rest: &str, env: Env) -> Result<()> {
        ensure!(!rest.starts_with("--"), "options of RUN are not supported");
        let opens_heredoc =
            |word: &str| word.len() > 2 && word.starts_with("<<") && !word.starts_with("<<<");
        let words = shlex::split(rest).unwrap_or_default();
        ensure!(
            !words.iter().any(|word| opens_heredoc(word)),
            "here-documents are not supported"
        );
        let argv: Vec<String> = serde_json::from_str(rest)
            .unwrap_or_else(|_| [&self.shell[..], &[rest.to_owned()]].concat());
        let (program, args) = argv.split_first().context("there is no command")?;
        let exec = Exec {
            program: program.clone(),
            args: args.to_vec(),
            workdir: Some(self.recipe.workdir.clone()),
            env,
            ..Exec::default()
        };
        self.push(line, Instruction::Run(exec));
        Ok(())
    }

    fn copy(&mut self, line: &str, mut rest: &str, variables: &Env) -> Result<()> {
        let mut mode = None;
        while rest.starts_with("--") {
            let (option, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            match option.split_once('=') {
                Some(("--chmod", octal)) => mode = Some(u32::from_str_radix(octal, 8)?),
                Some(("--chown", user)) => require_root(user)?,
                _ => bail!("{option} is not supported"),
            }
            rest = after.trim_start();
        }
        ensure!(!rest.starts_with("<<"), "here-documents are not supported");
        let paths = match serde_json::from_str::<Vec<String>>(rest) {
            Ok(paths) => paths.iter().map(|p| words::expand(p, variables)).collect(),
            Err(_) => words::split(rest, variables),
        }?;
        let Some((written, patterns @ [_, ..])) = paths.split_last() else {
            bail!("it needs a source and a destination");
        };
        let mut names = Vec::new();
        for pattern in patterns {
            names.extend(self.matches(pattern)?);
        }
        let mut destination = self.absolute(written);
        if written.ends_with('/') || names.len() > 1 {
            destination.push('/');
        }
        for name in names {
            let source = self.source(&name, mode)?;
            self.push(line, Instruction::Copy(source, destination.clone()));
        }
        Ok(())
    }

    fn matches(&self, pattern: &str) -> Result<Vec<PathBuf>> {
        // As in Docker, `..` and `/` stop at the top of the context.
        let path = without_dots(Path::new(pattern));
        if !pattern.contains(['*', '?', '[']) {
            ensure!(!self.is_ignored(&path), ".dockerignore excludes {pattern}");
            return Ok(vec![path]);
        }
        let text = path.to_string_lossy();
        let glob = GlobBuilder::new(&text).literal_separator(true).build()?;
        let glob = glob.compile_matcher();
        let mut files = task::walk(&self.context)?;
        files.retain(|file| glob.is_match(file) && !self.is_ignored(file));
        Ok(files)
    }

    fn source(&self, name: &Path, mode: Option<u32>) -> Result<Source> {
        let path = task::resolve_within(&self.context, name)?;
        let mut contents = path.is_dir().then(|| task::walk(&path)).transpose()?;
        if let Some(files) = &mut contents {
            files.retain(|file| !self.is_ignored(&name.join(file)));
        }
        Ok(Source {
            path,
            name: name.file_name().unwrap_or_default().into(),
            contents,
            mode,
        })
    }

    fn is_ignored(&self, path: &Path) -> bool {
        let rule = self.ignored.matched_path_or_any_parents(path, false);
        path != "" && rule.is_ignore()
    }
}

/// `ENV A=1 B=2`, or the older `ENV A one value`.
fn assignments(text: &str, variables: &Env) -> Result<Vec<(String, String)>> {
    if let Some((name, value)) = text.split_once(char::is_whitespace)
        && !name.contains('=')
    {
        let value = words::expand(value.trim(), variables)?;
        return Ok(vec![(name.to_owned(), value)]);
    }
    let assignment = |word: String| {
        let (name, value) = word.split_once('=').context("a variable has no value")?;
        Ok((name.to_owned(), value.to_owned()))
    };
    let words = words::split(text, variables)?;
    words.into_iter().map(assignment).collect()
}

/// A relative path of plain names only.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => _ = plain.pop(),
            _ => {}
        }
    }
    plain
}
