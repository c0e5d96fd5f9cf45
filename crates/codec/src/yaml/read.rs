//! YAML text to a tree.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use pintle_value::{List, Map, Quoted, Str, Value};

use super::resolve::resolve;
use crate::{DecodeError, Decoded, MAX_DEPTH, json};

/// What aliases and merges may add to a document, roughly in bytes of JSON: another whole body.
const MAX_ALIASED: usize = 3 << 20;
const MAX_REPEATED_KEYS: usize = 100;

type Result<T> = std::result::Result<T, DecodeError>;

/// Reads the first document as it stands, with no schema. Repeated keys make one oddity.
pub fn parse(document: &[u8]) -> Result<Decoded> {
    // Most bodies that are called YAML are JSON, which reads many times faster as such.
    if document.trim_ascii_start().starts_with(b"{")
        && let Ok(parsed) = json::parse(document)
        && parsed.oddities.is_empty()
    {
        return Ok(parsed);
    }
    let mut reader = Reader::new(document)?;
    let value = reader.document()?.unwrap_or_default();
    let repeated =
        (!reader.repeated.is_empty()).then(|| format!("yaml: unmarshal errors:{}", reader.repeated.concat()));
    Ok(Decoded { value, oddities: repeated.into_iter().collect() })
}

/// Reads every document that is not blank.
pub fn parse_all(text: &[u8]) -> Result<Vec<Value>> {
    let mut reader = Reader::new(text)?;
    std::iter::from_fn(|| reader.document().transpose())
        .filter(|document| !matches!(document, Ok(Value::Null)))
        .collect()
}

fn refusal(why: impl std::fmt::Display) -> DecodeError {
    DecodeError::Syntax(format!("yaml: {why}"))
}

struct Anchored {
    value: Value,
    size: usize,
    height: usize,
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchored>,
    line: usize,
    /// Of the tree so far, with aliases expanded.
    size: usize,
    deepest: usize,
    aliased: usize,
    repeated: Vec<String>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a [u8]) -> Result<Reader<'a>> {
        let text =
            std::str::from_utf8(text).map_err(|error| refusal(format_args!("the text is not UTF-8: {error}")))?;
        let options = granit_parser::options! {
            emit_comments: false,
            flow_nesting_limit: MAX_DEPTH,
            block_nesting_limit: MAX_DEPTH,
            // Upstream's parser descends from libyaml, which strays from the standard in these.
            bom_inside_document_as_content: true,
            block_scalar_eof_without_line_feed: true,
        };
        let parser = Parser::new_from_str_with_options(text.trim_start_matches('\u{feff}'), options);
        Ok(Reader { parser, anchors: HashMap::new(), line: 0, size: 0, deepest: 0, aliased: 0, repeated: Vec::new() })
    }

    fn document(&mut self) -> Result<Option<Value>> {
        loop {
            match self.next()? {
                Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
                Event::StreamEnd => return Ok(None),
                event => {
                    self.aliased = 0;
                    return self.node(event, 0).map(Some);
                }
            }
        }
    }

    fn next(&mut self) -> Result<Event<'a>> {
        let next = self.parser.next_event().ok_or_else(|| refusal("unexpected end of the document"))?;
        let (event, span) =
            next.map_err(|error| refusal(format_args!("line {}: {}", error.marker().line(), error.info())))?;
        self.line = span.start.line();
        Ok(event)
    }

    fn reach(&mut self, depth: usize) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH { Err(refusal(format_args!("exceeded max depth of {MAX_DEPTH}"))) } else { Ok(()) }
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Value> {
        let (size_before, deepest_before) = (self.size, std::mem::take(&mut self.deepest));
        self.reach(depth)?;
        self.size += 4;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.size += text.len();
                (scalar(&text, style, tag.as_deref())?, anchor)
            }
            Event::SequenceStart(_, anchor, _) => (self.sequence(depth + 1)?, anchor),
            Event::MappingStart(_, anchor, _) => (self.mapping(depth + 1)?, anchor),
            Event::Alias(anchor) => (self.alias(anchor, depth)?, 0),
            _ => (Value::Null, 0),
        };
        if anchor != 0 {
            let anchored =
                Anchored { value: value.clone(), size: self.size - size_before, height: self.deepest - depth };
            self.anchors.insert(anchor, anchored);
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value> {
        let anchored = self.anchors.get(&anchor).ok_or_else(|| refusal("an anchor's value contains itself"))?;
        let (value, height) = (anchored.value.clone(), anchored.height);
        self.size += anchored.size;
        self.repeat(anchored.size)?;
        self.reach(depth + height).map(|()| value)
    }

    fn repeat(&mut self, size: usize) -> Result<()> {
        self.aliased += size;
        if self.aliased > MAX_ALIASED { Err(refusal("document contains excessive aliasing")) } else { Ok(()) }
    }

    fn sequence(&mut self, depth: usize) -> Result<Value> {
        let mut items = List::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(items.into()),
                event => items.push(self.node(event, depth)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        loop {
            let (key, is_merge) = match self.next()? {
                Event::MappingEnd => return Ok(Map::from_entries(&mut entries).into()),
                event => {
                    let is_merge = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<");
                    (self.node(event, depth)?, is_merge)
                }
            };
            let event = self.next()?;
            let line = self.line;
            let value = self.node(event, depth)?;
            if is_merge {
                // Of several maps, the first wins.
                let sources = if let Value::List(sources) = &value { sources } else { std::slice::from_ref(&value) };
                for source in sources.iter().rev() {
                    let map = source
                        .as_map()
                        .ok_or_else(|| refusal("map merge requires map or sequence of maps as the value"))?;
                    self.repeat(map.iter().map(|(key, value)| 4 + key.len() + value.text().len()).sum())?;
                    entries.extend_from_slice(map);
                }
                continue;
            }
            let key: Str = match key {
                Value::Str(key) => key,
                Value::Bool(_) | Value::Int(_) | Value::Float(_) => key.to_string().into(),
                _ => return Err(refusal(format_args!("line {line}: a key must be a string, number or boolean"))),
            };
            if !seen.insert(key.clone()) && self.repeated.len() < MAX_REPEATED_KEYS {
                self.repeated.push(format!("\n  line {line}: key {} already set in map", Quoted(&key)));
            }
            entries.push((key, value));
        }
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value> {
    let resolved = match tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")).as_deref() {
        Some("binary") => {
            let bytes = STANDARD.decode(text.replace(char::is_whitespace, ""));
            Some(
                String::from_utf8_lossy(&bytes.map_err(|_| refusal("!!binary value contains invalid base64 data"))?)
                    .as_ref()
                    .into(),
            )
        }
        Some(name @ ("int" | "float" | "bool" | "null")) => {
            Some(resolve(text).ok_or_else(|| refusal(format_args!("cannot decode !!str `{text}` as a !!{name}")))?)
        }
        None if style == ScalarStyle::Plain && tag.is_none() => resolve(text),
        _ => None,
    };
    match resolved {
        Some(Value::Float(float)) if !float.is_finite() => Err(refusal(format_args!("{text} has no form in JSON"))),
        resolved => Ok(resolved.unwrap_or_else(|| text.into())),
    }
}
