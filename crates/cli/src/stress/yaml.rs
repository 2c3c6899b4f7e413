//! YAML as a tree that knows its lines, read within limits.

use anyhow::{Result, anyhow, bail, ensure};
use std::{collections::HashMap, rc::Rc};
use yaml_rust2::parser::{Event, Parser};

const MOST_LEVELS: usize = 16;
/// With aliases counted as what they stand for.
const MOST_VALUES: usize = 100_000;
/// A long text counts as a value for each so many bytes.
const VALUE_BYTES: usize = 16;

pub enum Value {
    Text(String),
    List(Vec<Rc<Node>>),
    /// Keys and values in turn.
    Map(Vec<Rc<Node>>),
}

pub struct Node {
    pub line: usize,
    pub value: Value,
    /// The values and the levels in it.
    size: (usize, usize),
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text.trim()) } else { None }
    }

    /// A map's keys and values, and after them those that it merges in with `<<`.
    pub fn pairs(&self) -> Option<Vec<[&Self; 2]>> {
        let Value::Map(nodes) = &self.value else { return None };
        let pairs = nodes.as_chunks().0.iter().map(|[key, value]| [&**key, &**value]);
        let (merged, mut own): (Vec<_>, Vec<_>) = pairs.partition(|it| it[0].text() == Some("<<"));
        for [_, value] in merged {
            match &value.value {
                Value::List(maps) => {
                    maps.iter().try_for_each(|map| map.pairs().map(|it| own.extend(it)))?
                }
                _ => own.extend(value.pairs()?),
            }
        }
        Some(own)
    }
}

/// The documents of a file. An error begins with its line.
pub fn parse(text: &str) -> Result<Vec<Rc<Node>>> {
    let (mut parser, mut anchors) = (Parser::new_from_str(text), HashMap::<_, Rc<Node>>::new());
    // Each open collection's line, anchor and contents, under the list of the documents.
    let (mut open, mut values) = (vec![(0, 0, Vec::new())], 0);
    loop {
        let (event, place) =
            parser.next_token().map_err(|it| anyhow!("{}: {}", it.marker().line(), it.info()))?;
        let (line, is_map) = (place.line(), event == Event::MappingEnd);
        let (node, anchor) = match event {
            Event::StreamEnd => return Ok(open.swap_remove(0).2),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                ensure!(open.len() <= MOST_LEVELS, "{line}: it nests over {MOST_LEVELS} deep");
                open.push((line, anchor, Vec::new()));
                continue;
            }
            Event::Scalar(text, _, anchor, _) => {
                let size = (1 + text.len() / VALUE_BYTES, 0);
                values += size.0;
                (Rc::new(Node { line, value: Value::Text(text), size }), anchor)
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (line, anchor, nodes) = open.pop().expect("the parser pairs them");
                let sizes = nodes.iter().map(|node: &Rc<Node>| node.size);
                let size = sizes.fold((1, 1), |all, own| (all.0 + own.0, all.1.max(own.1 + 1)));
                let value = if is_map { Value::Map(nodes) } else { Value::List(nodes) };
                (Rc::new(Node { line, value, size }), anchor)
            }
            Event::Alias(anchor) => {
                let Some(node) = anchors.get(&anchor) else {
                    bail!("{line}: an alias holds itself")
                };
                ensure!(
                    open.len() + node.size.1 <= MOST_LEVELS,
                    "{line}: it nests over {MOST_LEVELS} deep"
                );
                values += node.size.0;
                (node.clone(), 0)
            }
            _ => continue,
        };
        ensure!(values <= MOST_VALUES, "{line}: with its aliases it has over {MOST_VALUES} values");
        if anchor > 0 {
            anchors.insert(anchor, node.clone());
        }
        open.last_mut().expect("the documents stay open").2.push(node);
    }
}
