//! Imports point one way: down the layers of `docs/architecture.md`, and never in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The path of a module or an item, from the root of its crate.
type Name = Vec<String>;

#[derive(Default)]
struct File {
    path: PathBuf,
    /// What each `use` makes a name stand for.
    bindings: BTreeMap<String, Name>,
    /// The paths that the code relies on. A bare re-export is not among them.
    mentions: Vec<Name>,
}

/// Words, `::` and single marks, without comments, literals and inline tests.
fn tokens(text: &str) -> Vec<&str> {
    let mut rest = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let mut found = Vec::new();
    while let Some(first) = rest.chars().next() {
        let through = |end: &str, from: usize| from + rest[from..].find(end).unwrap() + end.len();
        let mut is_escaped = false;
        let closes = |next: char| {
            let is_end = next == first && !is_escaped;
            is_escaped = next == '\\' && !is_escaped;
            is_end
        };
        let is_char =
            first == '\'' && (rest[1..].starts_with('\\') || rest.chars().nth(2) == Some('\''));
        let (length, is_kept) = match first {
            _ if rest.starts_with("//") => (through("\n", 0), false),
            'r' if let Some(open) =
                rest.find('"').filter(|at| rest[1..*at].bytes().all(|it| it == b'#')) =>
            {
                (through(&format!("\"{}", &rest[1..open]), open + 1), false)
            }
            _ if rest.starts_with("br\"") || rest.starts_with("br#") => (1, false),
            _ if rest.starts_with("::") => (2, true),
            _ if first == '"' || is_char => (rest[1..].find(closes).unwrap() + 2, false),
            _ if is_word(rest) => (rest.find(|it| !is_word(&String::from(it))).unwrap(), true),
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        found.extend(is_kept.then_some(&rest[..length]));
        rest = &rest[length..];
    }
    found
}

fn is_word(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphanumeric() || first == '_')
}

impl File {
    fn read(path: PathBuf) -> Self {
        let text = std::fs::read_to_string(&path).unwrap();
        let (tokens, mut file, mut at) = (tokens(&text), Self { path, ..Self::default() }, 0);
        while let Some(token) = tokens.get(at).copied() {
            let (before, after) = (&tokens[..at], &tokens[at + 1..]);
            if token == "use" && is_word(after[0]) {
                let tree = after.split(|token| *token == ";").next().unwrap();
                file.import(tree, matches!(before.last(), Some(&("pub" | ")"))));
                at += tree.len();
            } else if is_word(token) && !matches!(before.last(), Some(&("::" | "." | "mod"))) {
                let further = after.chunks(2).take_while(|pair| pair[0] == "::");
                let name = [token].into_iter().chain(further.map(|pair| pair[1]));
                file.mentions.push(name.map(String::from).collect());
            }
            at += 1;
        }
        file
    }

    fn import(&mut self, tree: &[&str], is_export: bool) {
        let (mut name, mut prefixes, mut alias) = (Name::new(), vec![0], None);
        for (at, token) in tree.iter().copied().chain([","]).enumerate() {
            match token {
                "::" | "as" => {}
                "{" => prefixes.push(name.len()),
                "," | "}" => {
                    if let Some(alias) = alias.take() {
                        self.bindings.insert(alias, name.clone());
                        self.mentions.extend((!is_export).then(|| name.clone()));
                    }
                    prefixes.pop_if(|_| token == "}");
                    name.truncate(*prefixes.last().unwrap());
                }
                "*" => alias = None,
                "self" => {
                    alias = name.last().cloned();
                    name.push("self".into());
                }
                word => {
                    name.extend((at == 0 || tree[at - 1] != "as").then(|| word.into()));
                    alias = Some(word.into());
                }
            }
        }
    }
}

struct Crate(BTreeMap<Name, File>);

impl Crate {
    fn read(folder: &str, root: &str) -> Self {
        let mut all = Self(BTreeMap::new());
        all.add(Name::new(), Path::new(folder).join(root), Path::new(folder));
        all
    }

    fn add(&mut self, module: Name, path: PathBuf, folder: &Path) {
        let text = std::fs::read_to_string(&path).unwrap();
        for words in tokens(&text).windows(3).filter(|it| it[0] == "mod" && it[1] != "tests") {
            let inner = folder.join(words[1]);
            let file = [inner.with_extension("rs"), inner.join("mod.rs")];
            if let Some(file) = file.into_iter().find(|file| file.exists()) {
                self.add([&module[..], &[words[1].into()]].concat(), file, &inner);
            }
        }
        self.0.insert(module, File::read(path));
    }

    /// The module that defines what a path means in another, as far as that is in this crate.
    fn home(&self, module: &Name, path: &[String]) -> Name {
        let Some((first, rest)) = path.split_first() else { return module.clone() };
        let child = [&module[..], std::slice::from_ref(first)].concat();
        match self.0[module].bindings.get(first) {
            _ if first == "self" => self.home(module, rest),
            _ if first == "crate" => self.home(&Name::new(), rest),
            _ if first == "super" => self.home(&module[..module.len() - 1].to_vec(), rest),
            _ if self.0.contains_key(&child) && !rest.is_empty() => self.home(&child, rest),
            Some(name) if name[0] != *first || self.0.contains_key(&child) => {
                self.home(module, &[name, rest].concat())
            }
            _ => module.clone(),
        }
    }

    fn imports(&self) -> BTreeMap<&Name, BTreeSet<Name>> {
        let homes = |(module, file): (&Name, &File)| {
            let is_path = |name: &&Name| name.len() > 1 || file.bindings.contains_key(&name[0]);
            let homes = file.mentions.iter().filter(is_path).filter_map(|name| {
                // Importing a module relies on nothing yet. Each use of it is a mention.
                let probe = [&name[..], &["#".into()]].concat();
                let home = self.home(module, name);
                (home == self.home(module, &probe) && name[name.len() - 1] != "self")
                    .then_some(home)
            });
            homes.filter(|home| home != module).collect()
        };
        self.0.keys().zip(self.0.iter().map(homes)).collect()
    }

    /// Each import that lies on a circle.
    fn circles(&self) -> Vec<String> {
        let imports = self.imports();
        let leads = |from: &Name, to: &Name| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
            while let Some(next) = pending.pop() {
                pending.extend(imports[next].iter().filter(|other| seen.insert(*other)));
            }
            seen.contains(to)
        };
        let edges = imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (*from, to)));
        edges.filter(|(from, to)| leads(to, from)).map(|edge| self.describe(edge)).collect()
    }

    fn describe(&self, (from, to): (&Name, &Name)) -> String {
        format!("{} imports {}", self.0[from].path.display(), self.0[to].path.display())
    }
}

#[test]
fn no_files_import_each_other() {
    let crates = [("solvers/src", "lib.rs"), ("src", "lib.rs"), ("src/bin/distinguo", "main.rs")];
    let circles: Vec<String> =
        crates.iter().flat_map(|(folder, root)| Crate::read(folder, root).circles()).collect();
    assert!(circles.is_empty(), "these lie on circles:\n{}", circles.join("\n"));
}

/// The modules in the first column of the manual's table of layers, from the top row down.
fn layers() -> Vec<String> {
    let manual = std::fs::read_to_string("docs/architecture.md").unwrap();
    let rows = manual.lines().skip_while(|line| !line.starts_with("| `src/`")).skip(2);
    let cells = rows.map_while(|row| row.split('|').nth(1));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(String::from).collect()
}

#[test]
fn each_module_imports_only_those_before_it_in_the_manual() {
    let (library, layers) = (Crate::read("src", "lib.rs"), layers());
    let rank = |module: &Name| {
        let rank = module.first().map(|top| layers.iter().position(|layer| layer == top));
        rank.unwrap_or(Some(layers.len())).unwrap_or_else(|| panic!("the manual lacks {module:?}"))
    };
    for (from, imports) in library.imports() {
        for to in &imports {
            assert!(rank(to) <= rank(from), "{}", library.describe((from, to)));
        }
    }
}

#[test]
fn only_the_query_layer_calls_the_encoder_and_the_proof_engine() {
    for (module, file) in Crate::read("src", "lib.rs").0 {
        let is_below = module.first().is_some_and(|top| top == "encode" || top == "query");
        let is_direct = |name: &&Name| {
            name.starts_with(&["crate", "encode"].map(String::from))
                || name.starts_with(&["distinguo_solvers", "reach"].map(String::from))
        };
        let direct = file.mentions.iter().find(is_direct).filter(|_| !is_below);
        assert_eq!(direct, None, "{}", file.path.display());
    }
}
