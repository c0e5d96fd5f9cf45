//! Walks a checked tree, and counts the cost as it goes.

mod activation;
mod budget;
pub mod compare;
mod containers;
mod loops;
mod shape;
mod val;

use std::collections::BTreeMap;

pub use activation::{Activation, Variable};
pub use budget::{Budget, CALL_LIMIT, Fault, Meter};
pub use containers::{Key, List, Map};
pub use shape::{Identity, Shape};
use smallvec::SmallVec;
pub use val::{Text, Val};

use crate::Program;
use crate::library::{self, Context, Declared, Form, LIST_COST, MAP_COST};
use crate::parse::{Access, Call, Entry, Expr, Kind, Select};

pub type Outcome<'a> = Result<Val<'a>, Fault>;

/// Comparing and dropping a value recurse, and each loop or variable could nest it further.
const MAX_VALUE_DEPTH: u32 = 500;

/// Evaluates, hands the result to `finish`, and takes the cost from the budget.
pub fn run<'a, T>(
    program: &'a Program,
    activation: &Activation<'a>,
    budget: &Budget,
    finish: impl FnOnce(Val<'a>, &Meter) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let mut evaluator = Evaluator { activation, locals: SmallVec::new(), meter: Meter::new(budget) };
    let result = evaluator.eval(&program.expr).and_then(|value| finish(value, &evaluator.meter));
    evaluator.meter.settle().and(result)
}

/// Evaluates an expression that names no variable.
pub fn constant(expr: &Expr) -> Result<(), Fault> {
    let (activation, budget) = (Activation::new([]), Budget::default());
    Evaluator { activation: &activation, locals: SmallVec::new(), meter: Meter::new(&budget) }.eval(expr).map(drop)
}

fn shallow(value: Val) -> Outcome {
    if value.depth() > MAX_VALUE_DEPTH {
        fail!("the value is nested too deeply");
    }
    Ok(value)
}

/// Upstream reads a chain of selections as one attribute, and charges one to start it.
fn is_chain(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Variable(_) | Kind::Select(_) => true,
        Kind::Call(call) => call.function.is_some_and(|function| matches!(function.form, Form::Index(_))),
        _ => false,
    }
}

/// The cost of selecting `found` from `operand`. An optional step that finds nothing is free.
fn step_cost(operand: &Expr, found: &Outcome) -> u64 {
    let is_choice = matches!(&operand.kind, Kind::Call(call) if call.name == "_?_:_");
    u64::from(!is_chain(operand) && !is_choice) + u64::from(!matches!(found, Ok(Val::Optional(None))))
}

struct Evaluator<'e, 'a> {
    activation: &'e Activation<'a>,
    locals: SmallVec<[Val<'a>; 4]>,
    meter: Meter<'e>,
}

impl<'a> Evaluator<'_, 'a> {
    fn eval(&mut self, expr: &'a Expr) -> Outcome<'a> {
        let before = self.meter.spent();
        let outcome = match &expr.kind {
            Kind::Literal(value) => Val::shaped(value, &Shape::Dynamic),
            Kind::Variable(slot) => self.variable(*slot),
            Kind::Select(select) => self.select(select),
            Kind::Call(call) => self.call(call),
            Kind::Loop(comprehension) => self.comprehension(comprehension),
            Kind::List(items) => self.list(items),
            Kind::Map(entries) => self.map(entries),
            Kind::Uint(number) => Ok(Val::Uint(*number)),
            Kind::Bytes(bytes) => self.meter.allocate(bytes.len()).map(|()| Val::Bytes((**bytes).into())),
            Kind::TypeName(name) => Ok(Val::Type(name)),
            Kind::Name(_) | Kind::Message(_) => Err(Fault::Overload),
        };
        if expr.is_constant {
            self.meter.refund(self.meter.spent() - before);
        }
        outcome
    }

    /// A key or a branch, which upstream makes part of the chain around it.
    fn link(&mut self, expr: &'a Expr) -> Outcome<'a> {
        let outcome = self.eval(expr);
        self.meter.refund(is_chain(expr).into());
        outcome
    }

    fn variable(&self, slot: usize) -> Outcome<'a> {
        self.meter.charge(1)?;
        let globals = &self.activation.values;
        let value = globals.get(slot).or_else(|| self.locals.get(slot - globals.len()));
        value.cloned().ok_or_else(|| Fault::Error("no such attribute".to_owned()))
    }

    fn select(&mut self, select: &'a Select) -> Outcome<'a> {
        let operand = self.eval(&select.operand)?;
        let key = Val::Str(Text::Borrowed(select.unescaped.as_deref().unwrap_or(&select.field)));
        let found = self.access(&operand, &key, select.access);
        self.meter.charge(step_cost(&select.operand, &found) - u64::from(select.access == Access::Test))?;
        found.map_err(|fault| match (fault, &select.unescaped) {
            (Fault::Error(_), Some(_)) => Fault::Error(format!("no such key: {}", select.field)),
            (fault, _) => fault,
        })
    }

    fn access(&self, operand: &Val<'a>, key: &Val<'a>, access: Access) -> Outcome<'a> {
        let found = match (operand, key) {
            (Val::Map(map), _) => map.get(key, &self.meter),
            (Val::List(list), _) => usize::try_from(list_index(key)?).ok().and_then(|index| list.get(index)),
            (Val::Variables, Val::Str(name)) => self.activation.variable(name, self.meter.budget),
            (Val::Optional(inner), _) => {
                let access = if access == Access::Test { access } else { Access::Optional };
                return self.access(inner.as_deref().unwrap_or(&Val::Null), key, access);
            }
            _ => None,
        };
        match (access, found.transpose()?) {
            (Access::Plain, Some(value)) => Ok(value),
            (Access::Test, found) => Ok(Val::Bool(found.is_some())),
            (Access::Optional, found) => Ok(Val::optional(found)),
            (Access::Plain, None) if matches!(operand, Val::List(_)) => {
                fail!("index out of bounds: {}", list_index(key)?)
            }
            (Access::Plain, None) => fail!("no such key: {}", library::to_text(key)?),
        }
    }

    fn condition(&mut self, expr: &'a Expr) -> Result<bool, Fault> {
        if let Val::Bool(value) = self.eval(expr)? { Ok(value) } else { Err(Fault::Overload) }
    }

    fn call(&mut self, call: &'a Call) -> Outcome<'a> {
        let function = call.function.ok_or(Fault::Overload)?;
        match (function.form, call.arguments.as_slice()) {
            (Form::Strict(run), _) => self.strict(call, function, run),
            (Form::Logical(decisive), operands) => {
                let mut verdict = Verdict::new(decisive);
                // Operands that are all literals cost nothing, yet take time.
                self.meter.work(operands.len())?;
                for operand in operands {
                    if verdict.is_decided_by(self.condition(operand))? {
                        break;
                    }
                }
                verdict.outcome()
            }
            (Form::Conditional, [condition, chosen, otherwise]) => {
                let branch = if self.condition(condition)? { chosen } else { otherwise };
                self.link(branch)
            }
            (Form::Index(access), [operand, key]) => {
                let (container, key) = (self.eval(operand)?, self.link(key)?);
                let found = self.access(&container, &key, access);
                self.meter.charge(step_cost(operand, &found)).and(found)
            }
            (Form::Fallback { unwraps }, [optional, fallback]) => match self.eval(optional)? {
                Val::Optional(None) => self.eval(fallback),
                Val::Optional(Some(value)) if unwraps => Ok((*value).clone()),
                other => Ok(other),
            },
            _ => Err(Fault::Overload),
        }
    }

    fn strict(&mut self, call: &'a Call, function: &Declared, run: library::Run) -> Outcome<'a> {
        let mut arguments = SmallVec::<[Val; 3]>::new();
        for argument in &call.arguments {
            arguments.push(self.eval(argument)?);
        }
        self.meter.work(arguments.iter().map(|argument| argument.content().len() / 16).sum())?;
        self.meter.charge(function.cost.of_call(call, &arguments, &self.meter)?)?;
        let context = Context {
            meter: &self.meter,
            pattern: call.pattern.as_deref(),
            overload: call.overloads.trailing_zeros(),
            authorizer: self.activation.authorizer,
        };
        run(&arguments, &context).map_err(|fault| match fault {
            Fault::Overload => library::no_overload(&call.name, &arguments),
            fault => fault,
        })
    }

    /// Nothing, if the entry is optional and empty.
    fn entry(&mut self, entry: &'a Entry) -> Result<Option<Val<'a>>, Fault> {
        match self.eval(&entry.value)? {
            value if !entry.optional => Ok(Some(value)),
            Val::Optional(inner) => Ok(inner.as_deref().cloned()),
            other => fail!("cannot initialize optional entry from non-optional value of type {}", other.type_name()),
        }
    }

    fn list(&mut self, items: &'a [Entry]) -> Outcome<'a> {
        self.meter.charge(LIST_COST)?;
        self.meter.allocate_items(items.len())?;
        Ok(Val::list(items.iter().filter_map(|item| self.entry(item).transpose()).collect::<Result<_, _>>()?))
    }

    fn map(&mut self, entries: &'a [(Expr, Entry)]) -> Outcome<'a> {
        self.meter.charge(MAP_COST)?;
        self.meter.allocate_items(2 * entries.len())?;
        let mut map = BTreeMap::new();
        for (key, entry) in entries {
            let key = Key::new(self.eval(key)?)?;
            match self.entry(entry)? {
                Some(value) => map.insert(key, value),
                None => map.remove(&key),
            };
        }
        Ok(Val::Map(Map::built(map)))
    }
}

fn list_index(key: &Val) -> Result<i128, Fault> {
    match key {
        Val::Int(index) => Ok((*index).into()),
        Val::Uint(index) => Ok((*index).into()),
        Val::Double(index) if index.fract() == 0.0 => Ok(*index as i128),
        Val::Double(index) => fail!("unsupported index value {index} in list"),
        other => fail!("unsupported index type '{}' in list", other.type_name()),
    }
}

/// The result of `&&`, `||`, `all` or `exists` so far. One decisive operand outweighs any error.
struct Verdict {
    decisive: bool,
    outcome: Result<bool, Fault>,
}

impl Verdict {
    fn new(decisive: bool) -> Verdict {
        Verdict { decisive, outcome: Ok(!decisive) }
    }

    fn is_decided_by(&mut self, operand: Result<bool, Fault>) -> Result<bool, Fault> {
        match operand {
            Ok(value) if value == self.decisive => self.outcome = Ok(value),
            Err(fault) if fault.is_fatal() => return Err(fault),
            Err(fault) if self.outcome.is_ok() => self.outcome = Err(fault),
            _ => {}
        }
        Ok(self.outcome == Ok(self.decisive))
    }

    fn outcome<'a>(self) -> Outcome<'a> {
        self.outcome.map(Val::Bool)
    }
}
