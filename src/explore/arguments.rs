//! Lists of arguments for an input.

use distinguo_solvers::Number;

use crate::model::{Signature, Tree, Type};
use crate::step::{Message, Value};

/// All values of a message's cells; `None` if there are more than `most`.
pub(crate) fn every_argument(signature: &Signature, most: usize) -> Option<Vec<Vec<Number>>> {
    combinations(signature, most, |ty| {
        let (low, high) = ty.bounds()?;
        let last = (&high - &low).to_i64().filter(|last| *last < most as i64)?;
        Some((0..=last).map(|offset| &low + &offset.into()).collect())
    })
}

/// Each choice of one of the `values` for every cell in use; `None` if there are more than `most`.
pub(crate) fn combinations(
    signature: &Signature,
    most: usize,
    values: impl Fn(&Type) -> Option<Vec<Number>>,
) -> Option<Vec<Vec<Number>>> {
    if !signature.has_structure() {
        return product(signature.cells().map(values), most);
    }
    let args = signature.arguments().map(|argument| every_value(&argument.tree(), most, &values));
    let periods = if signature.periodic {
        values(&Type::Period)?.into_iter().map(Some).collect()
    } else {
        vec![None]
    };
    let lists = product(args, most / periods.len().max(1))?;
    let messages = lists.iter().flat_map(|args| {
        periods.iter().map(|it| Message { period: it.clone(), ..Message::new("", args.clone()) })
    });
    messages.map(|message| signature.accept(&message)).collect()
}

fn product<T: Clone>(
    mut choices: impl Iterator<Item = Option<Vec<T>>>,
    most: usize,
) -> Option<Vec<Vec<T>>> {
    choices.try_fold(vec![Vec::new()], |rows: Vec<Vec<T>>, values| {
        let values = values.filter(|values| rows.len() * values.len() <= most)?;
        let extended = |row: &[T], value: &T| [row, std::slice::from_ref(value)].concat();
        Some(rows.iter().flat_map(|row| values.iter().map(|value| extended(row, value))).collect())
    })
}

fn every_value(
    shape: &Tree<(usize, &Type)>,
    most: usize,
    cells: &dyn Fn(&Type) -> Option<Vec<Number>>,
) -> Option<Vec<Value>> {
    let every = |part| every_value(part, most, cells);
    let mut all = Vec::new();
    match shape {
        Tree::Scalar((_, ty)) => all.extend(cells(ty)?.iter().map(|cell| ty.value(cell))),
        Tree::Optional(_, item) => all.extend([Value::None].into_iter().chain(every(item)?)),
        Tree::Array(items, _) => {
            all.extend(product(items.iter().map(every), most)?.into_iter().map(Value::Array))
        }
        Tree::Struct(ty, fields) => {
            let named = |values: Vec<Value>| {
                Value::Struct(ty.fields.iter().map(|it| it.0.clone()).zip(values).collect())
            };
            all.extend(product(fields.iter().map(every), most)?.into_iter().map(named));
        }
        Tree::List(_, items) => {
            let values = every(&items[0])?;
            for length in 0..=items.len() {
                let lists = product(
                    std::iter::repeat_n(Some(values.clone()), length),
                    most.checked_sub(all.len())?,
                )?;
                all.extend(lists.into_iter().map(Value::Array));
            }
        }
        Tree::Map(_, entries) => {
            let (mut maps, values) = (vec![Vec::new()], every(&entries[0].1)?);
            for key in every(&entries[0].0)? {
                let open: Vec<_> =
                    maps.iter().filter(|it| it.len() < entries.len()).cloned().collect();
                (maps.len() + open.len() * values.len() <= most).then_some(())?;
                maps.extend(open.iter().flat_map(|map| {
                    values.iter().map(|it| [&map[..], &[(key.clone(), it.clone())]].concat())
                }));
            }
            all.extend(maps.into_iter().map(Value::Map));
        }
    }
    (all.len() <= most).then_some(all)
}
