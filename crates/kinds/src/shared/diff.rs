//! The unified diff with which upstream explains a refused change.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;

use pintle_value::Show;

const CONTEXT: usize = 3;
/// Bounds the search for common lines. Once it is spent, what is left shows as wholly replaced.
const MAX_COMPARISONS: usize = 1 << 20;

/// Lines of the old text, and those that replace them.
struct Change {
    old: Range<usize>,
    new: Range<usize>,
}

pub fn unified(old: &dyn Show, new: &dyn Show) -> String {
    let (old, new) = (indented(&old.show()), indented(&new.show()));
    let mut out = String::new();
    for hunk in changes(&old, &new).chunk_by(|left, right| right.old.start - left.old.end <= 2 * CONTEXT) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (before, after) = (first.old.start.min(CONTEXT), (old.len() - last.old.end).min(CONTEXT));
        let span = |start: usize, end: usize| format!("{},{}", start - before + 1, end - start + before + after);
        let _ =
            writeln!(out, "@@ -{} +{} @@", span(first.old.start, last.old.end), span(first.new.start, last.new.end));
        let mut write = |mark: char, lines: &[String]| out.extend(lines.iter().map(|line| format!("{mark}{line}\n")));
        let mut position = first.old.start - before;
        for change in hunk {
            write(' ', &old[position..change.old.start]);
            write('-', &old[change.old.clone()]);
            write('+', &new[change.new.clone()]);
            position = change.old.end;
        }
        write(' ', &old[position..position + after]);
    }
    out
}

/// Compact JSON as lines, indented by one space for each level.
fn indented(json: &str) -> Vec<String> {
    let (mut lines, mut line, mut depth) = (Vec::new(), String::new(), 0_usize);
    let (mut quoted, mut escaped) = (false, false);
    let mut characters = json.chars().peekable();
    while let Some(character) = characters.next() {
        let closes = !quoted && matches!(characters.peek(), Some('}' | ']'));
        line.push(character);
        let next_depth = match character {
            _ if escaped => {
                escaped = false;
                None
            }
            '\\' => {
                escaped = true;
                None
            }
            '"' => {
                quoted = !quoted;
                (!quoted && matches!(characters.peek(), Some('}' | ']'))).then(|| depth.saturating_sub(1))
            }
            _ if quoted => None,
            '{' | '[' => (!closes).then_some(depth + 1),
            ',' => Some(depth),
            ':' => {
                line.push(' ');
                None
            }
            _ => closes.then(|| depth.saturating_sub(1)),
        };
        if let Some(next) = next_depth {
            depth = next;
            lines.push(std::mem::replace(&mut line, " ".repeat(depth)));
        }
    }
    lines.push(line);
    lines
}

/// Keeps the longest common run of lines, and then does the same on each side of it.
fn changes(old: &[String], new: &[String]) -> Vec<Change> {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    for (place, line) in new.iter().enumerate() {
        places.entry(line).or_default().push(place);
    }
    // In a long text, a frequent line extends a run but does not start one.
    places.retain(|_, places| new.len() < 200 || places.len() <= new.len() / 100 + 1);
    let mut search = Search { old, new, places, budget: MAX_COMPARISONS };
    let (mut pending, mut changes) = (vec![Change { old: 0..old.len(), new: 0..new.len() }], Vec::new());
    while let Some(part) = pending.pop() {
        match search.longest_run(&part) {
            (_, _, 0) if part.old.is_empty() && part.new.is_empty() => {}
            (_, _, 0) => changes.push(part),
            (left, right, length) => pending.extend([
                Change { old: left + length..part.old.end, new: right + length..part.new.end },
                Change { old: part.old.start..left, new: part.new.start..right },
            ]),
        }
    }
    changes
}

struct Search<'a> {
    old: &'a [String],
    new: &'a [String],
    places: HashMap<&'a str, Vec<usize>>,
    budget: usize,
}

impl Search<'_> {
    /// Where the run starts in each text, and its length.
    fn longest_run(&mut self, part: &Change) -> (usize, usize, usize) {
        let (mut left, mut right, mut length) = (part.old.start, part.new.start, 0);
        let mut ending_at: HashMap<usize, usize> = HashMap::new();
        for line in part.old.clone() {
            let places = self.places.get(self.old[line].as_str()).map_or(&[][..], Vec::as_slice);
            self.budget = self.budget.saturating_sub(places.len() + 1);
            if self.budget == 0 {
                break;
            }
            let before = std::mem::take(&mut ending_at);
            for place in places.iter().filter(|place| part.new.contains(place)) {
                let run = before.get(place).unwrap_or(&0) + 1;
                ending_at.insert(place + 1, run);
                if run > length {
                    (left, right, length) = (line + 1 - run, place + 1 - run, run);
                }
            }
        }
        let earlier = self.old[part.old.start..left].iter().rev().zip(self.new[part.new.start..right].iter().rev());
        let back = earlier.take_while(|(old, new)| old == new).count();
        let later = self.old[left + length..part.old.end].iter().zip(&self.new[right + length..part.new.end]);
        (left - back, right - back, back + length + later.take_while(|(old, new)| old == new).count())
    }
}

#[cfg(test)]
mod tests {
    use pintle_value::Verbatim;

    #[test]
    fn a_change_shows_with_its_neighbours() {
        let (old, new) = (r#"{"A":[],"B":{"C":"}\","},"D":[1]}"#, r#"{"A":[],"B":{"C":"}\","},"D":[2]}"#);
        let expected = "@@ -4,6 +4,6 @@\n   \"C\": \"}\\\",\"\n  },\n  \"D\": [\n-  1\n+  2\n  ]\n }\n";
        assert_eq!(super::unified(&Verbatim(old), &Verbatim(new)), expected);
    }
}
