//! Writes a static for each struct.

use std::collections::BTreeMap;

use heck::ToShoutySnakeCase;

use crate::name_hash::{EMPTY_SLOT, name_hash};
use crate::slice;
use crate::table::{Options, Row, sections};

/// A module, and a Go name in it.
type Id = (&'static str, &'static str);

struct Definition<'a> {
    openapi_name: String,
    options: Options<'a>,
    fields: &'a [Row],
}

pub struct Structs<'a>(BTreeMap<Id, Definition<'a>>);

impl<'a> Structs<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        let mut definitions = BTreeMap::new();
        for (package, rows) in sections(rows, "package") {
            let ([module, prefix], _) = package.split();
            for (header, fields) in sections(rows, "struct") {
                let ([name], options) = header.split();
                let openapi_name = format!("{prefix}.{name}");
                definitions.insert((module, name), Definition { openapi_name, options, fields });
            }
        }
        Structs(definitions)
    }

    pub fn modules(&self) -> String {
        let mut modules = BTreeMap::<_, String>::new();
        for (number, id) in self.0.keys().enumerate() {
            modules.entry(id.0).or_default().push_str(&self.statics(*id, number));
        }
        modules.iter().map(|(name, body)| format!("pub mod {name} {{\nuse crate::*;\n{body}}}\n")).collect()
    }

    pub fn list(&self) -> String {
        let by_name: BTreeMap<_, _> = self.0.iter().map(|(id, definition)| (&definition.openapi_name, *id)).collect();
        slice(by_name.into_values().map(|id| format!("&{}", path(id))))
    }

    fn statics(&self, id @ (module, go_name): Id, number: usize) -> String {
        let Definition { openapi_name, options, fields } = &self.0[&id];
        let name = go_name.to_shouty_snake_case();
        let tags = fields.iter().map(|row| row.split::<3>().0[2].parse::<u32>().expect("a tag is a number"));
        let by_tag: BTreeMap<_, _> = tags.zip(0..).filter(|(tag, _)| *tag != 0).collect();
        let by_name = self.json_fields(id);
        format!(
            "pub(crate) static {name}__FIELDS: [Field; {count}] = [{fields}];
            pub static {name}: Struct = Struct {{ name: {openapi_name:?}, module: {module:?}, go_name: {go_name:?}, \
            fields: &{name}__FIELDS, by_tag: {by_tag}, slots: &{slots:?}, by_name: {by_name}, atomic: {atomic}, \
            unions: {unions:?}, least_bytes: {least_bytes}, number: {number} }};\n",
            count = fields.len(),
            fields = fields.iter().map(|row| self.field(row)).collect::<String>(),
            by_tag = slice(by_tag.into_values().map(|at| field_reference(id, at))),
            slots = slots(&by_name.keys().copied().collect::<Vec<_>>()),
            by_name = slice(by_name.into_values()),
            atomic = options.flag("atomic"),
            unions = options.get("unions"),
            least_bytes = self.least_bytes(id),
        )
    }

    /// A field that is written has a tag, and a length or a number.
    fn least_bytes(&self, id: Id) -> usize {
        const FRAME: usize = 2;
        let of_field = |row: &Row| match row.split() {
            ([_, _, tag, ty, _], options) if tag == "0" || ty.starts_with(['[', '{']) || options.flag("pointer") => 0,
            ([_, _, _, "Bytes" | "Any", _], _) => 0,
            ([_, _, _, ty, _], _) => {
                ty.split_once('.').filter(|_| !ty.starts_with('|')).map_or(FRAME, |inner| self.least_bytes(inner))
            }
        };
        FRAME + self.0[&id].fields.iter().map(of_field).sum::<usize>()
    }

    /// References to the fields that JSON shows. As in Go, a struct's own field hides one of an inline struct.
    fn json_fields(&self, id: Id) -> BTreeMap<&'static str, String> {
        let (mut inherited, mut own) = (BTreeMap::new(), Vec::new());
        for (at, row) in self.0[&id].fields.iter().enumerate() {
            match row.split().0 {
                ["", _, _, ty] => inherited.extend(self.json_fields(ty.split_once('.').expect("only structs inline"))),
                [name, ..] => own.push((name, field_reference(id, at))),
            }
        }
        inherited.extend(own);
        inherited
    }

    fn field(&self, row: &Row) -> String {
        let ([name, go_name, tag, ty, go_type], options) = row.split();
        let strategies = options.list("patch");
        let merges = strategies.contains(&"merge");
        let merge_key = options.get("mergeKey");
        let list_type = match (options.get("list"), merge_key) {
            (Some("map"), _) => format!("Map(&{:?})", options.list("keys")),
            (Some("set"), _) => "Set".to_owned(),
            (None, Some(key)) if merges => format!("Map(&[{key:?}])"),
            (None, None) if merges => "Set".to_owned(),
            _ => "Atomic".to_owned(),
        };
        let atomic = match options.get("map") {
            Some(marker) => marker == "atomic",
            None => ty.split_once('.').and_then(|id| self.0.get(&id)).is_some_and(|ty| ty.options.flag("atomic")),
        };
        let flags = [
            ("inline", name.is_empty()),
            ("pointer", options.flag("pointer")),
            ("omit_empty", options.flag("omitempty")),
            ("omit_zero", options.flag("omitzero")),
            ("required", options.flag("required")),
            ("patch_merge", merges),
            ("patch_retain_keys", strategies.contains(&"retainKeys")),
            ("patch_replace", strategies.contains(&"replace")),
            ("atomic", atomic),
            ("declares_list_type", options.get("list").is_some()),
            ("declares_map_type", options.get("map").is_some()),
            ("defaults_to_zero", options.flag("zero")),
        ];
        format!(
            "\nField {{ name: {name:?}, go_name: {go_name:?}, go_type: {go_type:?}, ty: {ty}, tag: {tag}, {flags}\
            patch_merge_key: {merge_key:?}, list_type: ListType::{list_type}, default: {default:?}, \
            allowed_values: &{allowed:?} }},",
            ty = type_expression(ty),
            flags = flags.map(|(flag, set)| format!("{flag}: {set}, ")).concat(),
            default = options.get("default"),
            allowed = options.list("enum"),
        )
    }
}

pub fn path((module, name): Id) -> String {
    format!("structs::{module}::{}", name.to_shouty_snake_case())
}

fn field_reference(id: Id, at: usize) -> String {
    format!("&{}__FIELDS[{at}]", path(id))
}

fn type_expression(ty: &'static str) -> String {
    if let Some(item) = ty.strip_prefix("[]") {
        format!("Type::List(&{})", type_expression(item))
    } else if let Some(value) = ty.strip_prefix("{}") {
        format!("Type::Map(&{})", type_expression(value))
    } else if let Some(id) = ty.trim_start_matches('|').split_once('.') {
        format!("Type::{}(&{})", if ty.starts_with('|') { "Either" } else { "Struct" }, path(id))
    } else {
        format!("Type::{ty}")
    }
}

/// An open-addressed table of positions in `names`, at most a quarter full.
fn slots(names: &[&str]) -> Vec<u8> {
    let size = (names.len() * 4).next_power_of_two();
    let mut slots = vec![EMPTY_SLOT; size];
    for (name, position) in names.iter().zip(0..EMPTY_SLOT) {
        let free = (name_hash(name)..).map(|at| at % size).find(|at| slots[*at] == EMPTY_SLOT);
        slots[free.expect("most slots are empty")] = position;
    }
    slots
}
