//! The JSONPath of printer columns, which is kubectl's dialect and not RFC 9535's.

use std::cmp::Ordering;

use pintle_value::{Str, Value};

/// A search is given up when it holds this many values, since each `..` multiplies them.
const MAX_FOUND: usize = 100_000;

pub(crate) struct JsonPath(Vec<Step>);

enum Step {
    Field(Str),
    Children,
    Descendants,
    /// Start, end and stride. A negative bound counts from the end.
    Slice(Option<i64>, Option<i64>, usize),
    Index(i64),
    Union(Vec<JsonPath>),
    Exists(JsonPath),
    Compare(Operand, &'static [Ordering], Operand),
}

enum Operand {
    Path(JsonPath),
    Literal(Value),
}

const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
];

impl JsonPath {
    pub fn parse(mut text: &str) -> Option<JsonPath> {
        let mut steps = Vec::new();
        loop {
            text = text.trim_start_matches([' ', '\t', '@', '$']);
            text = if text.is_empty() {
                return Some(JsonPath(steps));
            } else if let Some(rest) = text.strip_prefix("[?(") {
                let (filter, rest) = rest.split_once(")]")?;
                steps.push(parse_filter(filter)?);
                rest
            } else if let Some(rest) = text.strip_prefix('[') {
                let (inside, rest) = rest.split_once(']')?;
                steps.push(parse_brackets(inside)?);
                rest
            } else if let Some(rest) = text.strip_prefix("..") {
                steps.push(Step::Descendants);
                if rest.starts_with(|first: char| first.is_alphanumeric() || first == '_') { &text[1..] } else { rest }
            } else {
                let (step, rest) = parse_field(text.strip_prefix('.')?);
                steps.push(step);
                rest
            };
        }
    }

    pub fn first<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.find(root)?.first().copied()
    }

    /// `None` where upstream's search fails, as at an index that is out of range.
    fn find<'a>(&self, root: &'a Value) -> Option<Vec<&'a Value>> {
        self.0.iter().try_fold(vec![root], |values, step| {
            let mut found = Vec::new();
            for value in values {
                step.take(value, &mut found).filter(|()| found.len() <= MAX_FOUND)?;
            }
            Some(found)
        })
    }
}

fn parse_field(text: &str) -> (Step, &str) {
    let (mut name, mut characters) = (Str::default(), text.chars());
    while let Some(next) = characters.clone().next().filter(|next| !" \t\r\n.,[]$@{}".contains(*next)) {
        characters.next();
        name.extend(if next == '\\' { characters.next() } else { Some(next) });
    }
    (if name == "*" { Step::Children } else { Step::Field(name) }, characters.as_str())
}

/// `inside` has no closing bracket, so what it holds cannot nest.
fn parse_brackets(inside: &str) -> Option<Step> {
    if inside.contains(',') {
        let parts = inside.split(',').map(|part| Some(JsonPath(vec![parse_brackets(part.trim())?])));
        return parts.collect::<Option<_>>().map(Step::Union);
    }
    if let Some(key) = inside.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        return Some(Step::Union(vec![JsonPath::parse(&format!(".{key}"))?]));
    }
    let number = |text: &str| if text.is_empty() { Some(None) } else { text.parse::<i64>().ok().map(Some) };
    Some(match inside.split(':').collect::<Vec<_>>()[..] {
        ["*"] => Step::Slice(None, None, 1),
        [index] => Step::Index(number(index)?.unwrap_or_default()),
        [start, end] => Step::Slice(number(start)?, number(end)?, 1),
        [start, end, stride] => {
            Step::Slice(number(start)?, number(end)?, number(stride)?.unwrap_or(1).try_into().ok()?)
        }
        _ => return None,
    })
}

fn parse_filter(filter: &str) -> Option<Step> {
    let Some(at) = filter.find(['!', '<', '>', '=']) else { return JsonPath::parse(filter).map(Step::Exists) };
    let (left, rest) = filter.split_at(at);
    let (right, orders) = OPERATORS.iter().find_map(|(sign, orders)| Some((rest.strip_prefix(sign)?, *orders)))?;
    Some(Step::Compare(Operand::parse(left.trim())?, orders, Operand::parse(right.trim())?))
}

impl Operand {
    fn parse(text: &str) -> Option<Operand> {
        if let Some(quoted) = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
            return Some(Operand::Literal(quoted.into()));
        }
        let literal = pintle_codec::json::parse(text.as_bytes()).map(|decoded| Operand::Literal(decoded.value));
        literal.ok().or_else(|| JsonPath::parse(text).map(Operand::Path))
    }

    fn of<'a>(&'a self, item: &'a Value) -> Option<&'a Value> {
        match self {
            Operand::Path(path) => path.first(item),
            Operand::Literal(value) => Some(value),
        }
    }
}

impl Step {
    fn take<'a>(&self, value: &'a Value, found: &mut Vec<&'a Value>) -> Option<()> {
        let items = || matches!(value, Value::List(_) | Value::Null).then(|| value.items());
        let place = |at: i64| usize::try_from(if at < 0 { at + value.items().len() as i64 } else { at }).ok();
        match self {
            Step::Field(name) => found.extend(value.as_map().and_then(|map| map.get(name))),
            Step::Children => found.extend(value.children()),
            Step::Descendants => {
                found.extend(value.children().next().map(|_| value));
                value.children().try_for_each(|child| self.take(child, found))?;
            }
            Step::Index(at) => found.push(items()?.get(place(*at)?)?),
            Step::Slice(_, _, 0) => return None,
            Step::Slice(start, end, stride) => {
                let range = place(start.unwrap_or_default())?..end.map_or(Some(value.items().len()), place)?;
                found.extend(items()?.get(range)?.iter().step_by(*stride));
            }
            Step::Union(paths) => {
                for path in paths {
                    found.extend(path.find(value)?);
                    (found.len() <= MAX_FOUND).then_some(())?;
                }
            }
            Step::Exists(path) => found.extend(items()?.iter().filter(|item| path.first(item).is_some())),
            Step::Compare(left, orders, right) => {
                for item in items()? {
                    let Some((left, right)) = left.of(item).zip(right.of(item)) else { continue };
                    found.extend(orders.contains(&compare(left, right)?).then_some(item));
                }
            }
        }
        Some(())
    }
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Str(left), Value::Str(right)) => left.partial_cmp(right),
        (Value::Int(left), Value::Int(right)) => left.partial_cmp(right),
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(right),
        (Value::Bool(left), Value::Bool(right)) => left.partial_cmp(right),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_match_is_found() {
        let object = br#"{"a.b": 1, "list": [{"type": "A", "n": 1}, {"type": "B", "n": 2, "deep": {"x": true}}]}"#;
        let object = pintle_codec::json::parse(object).unwrap().value;
        for (path, expected) in [
            (r".a\.b", "1"),
            (r#".list[?(@.type=="B")].n"#, "2"),
            (".list[?(@.type == 'B')].n", "2"),
            (".list[?(@.n>1)].type", r#""B""#),
            (".list[?(@.deep)].n", "2"),
            (".list[*].type", r#""A""#),
            (".list[-1].n", "2"),
            (".list[1:]['type']", r#""B""#),
            ("..x", "true"),
            (".list[2].n", "null"),
            (".missing.n", "null"),
        ] {
            let found = JsonPath::parse(path).unwrap().first(&object).cloned().unwrap_or_default();
            assert_eq!(found.to_string(), expected, "{path}");
        }
        assert!(JsonPath::parse(".list[").is_none());
    }

    #[test]
    fn a_union_is_given_up_before_it_has_multiplied_a_list() {
        let (list, mut found) = ((0..MAX_FOUND as i64).collect(), Vec::new());
        assert!(parse_brackets(&["*"; 100].join(",")).unwrap().take(&list, &mut found).is_none());
        assert!(found.len() <= 2 * MAX_FOUND);
    }
}
