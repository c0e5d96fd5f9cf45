//! A tree under many small edits. Only the maps and lists that an edit passes through are opened, into forms where
//! inserting stays cheap however large they are.

use std::collections::BTreeMap;

use pintle_codec::json::expand;
use pintle_value::{Map, Str, Value};

const CHUNK: usize = 1024;

pub struct Draft {
    form: Form,
    /// No less than the levels of nesting in here. It is measured when first needed.
    height: Option<usize>,
}

enum Form {
    Closed(Value),
    Map(BTreeMap<Str, Draft>),
    /// In chunks, of which there is always one.
    List(Vec<Vec<Draft>>),
}

impl From<Value> for Draft {
    fn from(value: Value) -> Draft {
        Draft { form: Form::Closed(value), height: None }
    }
}

impl Draft {
    pub fn to_value(&self) -> Value {
        match &self.form {
            Form::Closed(value) => value.clone(),
            Form::Map(map) => map.iter().map(|(key, child)| (key.clone(), child.to_value())).collect::<Map>().into(),
            Form::List(chunks) => chunks.iter().flatten().map(Draft::to_value).collect(),
        }
    }

    pub fn height(&mut self) -> usize {
        *self.height.get_or_insert_with(|| match &mut self.form {
            Form::Closed(value) => height(value),
            Form::Map(map) => 1 + map.values_mut().map(Draft::height).max().unwrap_or(0),
            Form::List(chunks) => 1 + chunks.iter_mut().flatten().map(Draft::height).max().unwrap_or(0),
        })
    }

    /// Notes that an edit below is about to reach `height` levels down.
    pub fn grow(&mut self, height: usize) {
        self.height = self.height.map(|known| known.max(height));
    }

    /// Whether this is a map or a list, which it then opens.
    pub fn open(&mut self) -> bool {
        let Form::Closed(value) = &self.form else { return true };
        self.form = match expand(value).as_deref() {
            Ok(Value::Map(map)) => {
                Form::Map(map.iter().map(|(key, item)| (key.clone(), item.clone().into())).collect())
            }
            Ok(Value::List(items)) => {
                let chunks = items.chunks(CHUNK).map(|chunk| chunk.iter().cloned().map(Draft::from).collect());
                Form::List(chunks.chain([Vec::new()]).collect())
            }
            _ => return false,
        };
        true
    }

    pub fn is_map(&self) -> bool {
        matches!(self.form, Form::Map(_))
    }

    pub fn child(&mut self, key: &str) -> Option<&mut Draft> {
        match &mut self.form {
            Form::Closed(_) => None,
            Form::Map(map) => map.get_mut(key),
            Form::List(chunks) => locate(chunks, key, 0).map(|(chunk, at)| &mut chunks[chunk][at]),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Draft> {
        match &mut self.form {
            Form::Closed(_) => None,
            Form::Map(map) => map.remove(key),
            Form::List(chunks) => locate(chunks, key, 0).map(|(chunk, at)| chunks[chunk].remove(at)),
        }
    }

    pub fn insert(&mut self, key: &str, child: Draft) -> Option<()> {
        match &mut self.form {
            Form::Closed(_) => return None,
            Form::Map(map) => drop(map.insert(key.into(), child)),
            Form::List(chunks) => {
                let (chunk, at) = locate(chunks, if key == "-" { "-1" } else { key }, 1)?;
                chunks[chunk].insert(at, child);
                if chunks[chunk].len() > 2 * CHUNK {
                    let rest = chunks[chunk].split_off(CHUNK);
                    chunks.insert(chunk + 1, rest);
                }
            }
        }
        Some(())
    }
}

/// Finds an index, which may count from the end, or lie `spare` places past it.
fn locate(chunks: &[Vec<Draft>], index: &str, spare: usize) -> Option<(usize, usize)> {
    let index: isize = index.parse().ok()?;
    let length = || chunks.iter().map(Vec::len).sum::<usize>() + spare;
    let mut at = usize::try_from(index).ok().or_else(|| length().checked_add_signed(index))?;
    for (number, chunk) in chunks.iter().enumerate() {
        if at < chunk.len() + spare {
            return Some((number, at));
        }
        at -= chunk.len();
    }
    None
}

fn height(value: &Value) -> usize {
    match value {
        Value::Map(_) | Value::List(_) => 1 + value.children().map(height).max().unwrap_or(0),
        Value::Raw(_) => height(&expand(value).unwrap_or_default()),
        _ => 0,
    }
}
