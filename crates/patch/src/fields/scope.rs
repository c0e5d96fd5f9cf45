//! Which paths a manager can come to own.

use pintle_value::Str;

/// Fields that identify an object or that the server keeps, which nobody owns.
const UNOWNED_METADATA: [&str; 8] =
    ["name", "namespace", "creationTimestamp", "selfLink", "uid", "generation", "managedFields", "resourceVersion"];

pub struct Scope {
    /// The steps that have a rule of their own. `None` shuts everything below.
    rules: Vec<(Str, Option<Scope>)>,
    /// Whether this path itself can be owned, as opposed to those below it.
    pub ownable: bool,
}

static EVERYTHING: Scope = Scope::OPEN;

impl Scope {
    const OPEN: Scope = Scope { rules: Vec::new(), ownable: true };

    pub fn everything() -> &'static Scope {
        &EVERYTHING
    }

    /// All but these dotted paths, in which `*` is any item of a list.
    pub fn new(resets: &[&str]) -> Scope {
        let mut root = Scope::OPEN;
        for path in resets.iter().chain(&["apiVersion", "kind"]) {
            root.shut(path);
        }
        if let Some(metadata) = root.rule("metadata") {
            metadata.ownable = false;
            UNOWNED_METADATA.iter().for_each(|name| metadata.shut(name));
        }
        root
    }

    fn rule(&mut self, step: &str) -> &mut Option<Scope> {
        let at = self.rules.iter().position(|(name, _)| name == step).unwrap_or_else(|| {
            self.rules.push((step.into(), Some(Scope::OPEN)));
            self.rules.len() - 1
        });
        &mut self.rules[at].1
    }

    fn shut(&mut self, path: &str) {
        match path.split_once('.') {
            None => *self.rule(path) = None,
            Some((step, rest)) => self.rule(step).iter_mut().for_each(|below| below.shut(rest)),
        }
    }

    #[inline]
    pub fn entry(&self, name: &str) -> Option<&Scope> {
        match self.rules.iter().find(|(step, _)| step == name) {
            Some((_, rule)) => rule.as_ref(),
            None => Some(&EVERYTHING),
        }
    }

    pub fn item(&self) -> Option<&Scope> {
        self.entry("*")
    }
}
