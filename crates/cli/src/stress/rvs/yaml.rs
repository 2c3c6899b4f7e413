//! Parses YAML into a tree with line numbers. The depth and the size are limited, so that nested
//! aliases cannot expand a small file into a huge tree.

use anyhow::{Result, anyhow, bail, ensure};
use std::{cell::Cell, collections::HashMap, rc::Rc};
use yaml_rust2::parser::{Event, Parser};

const MAX_LEVELS: usize = 16;
/// The most values that a file may have, once its aliases are expanded.
const MAX_VALUES: usize = 100_000;
/// A text counts as one value, plus one more for every `VALUE_BYTES` of its length.
const VALUE_BYTES: usize = 16;

pub enum Value {
    Text(String),
    List(Vec<Rc<Node>>),
    /// Keys and values, alternating.
    Map(Vec<Rc<Node>>),
}

pub struct Node {
    pub line: usize,
    pub value: Value,
    /// Whether an alias elsewhere in the file stands for this node.
    pub is_aliased: Cell<bool>,
    /// The number of values in this subtree, with aliases expanded.
    values: usize,
    /// The depth to which collections nest in this subtree. It is zero for a text.
    levels: usize,
}

/// A list or a map whose end has not been parsed yet.
#[derive(Default)]
struct OpenCollection {
    line: usize,
    /// Zero if the collection has no anchor.
    anchor: usize,
    nodes: Vec<Rc<Node>>,
}

impl Node {
    fn new(line: usize, value: Value, values: usize, levels: usize) -> Rc<Self> {
        Rc::new(Self { line, value, is_aliased: Cell::new(false), values, levels })
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text.trim()) } else { None }
    }

    /// The keys and values that are written in a map itself. There are none in any other node.
    pub fn own_pairs(&self) -> impl Iterator<Item = [&Self; 2]> {
        let nodes = if let Value::Map(nodes) = &self.value { &nodes[..] } else { &[] };
        nodes.as_chunks().0.iter().map(|[key, value]| [&**key, &**value])
    }

    /// A map's keys and values, and after them those that it merges in with `<<`.
    pub fn pairs(&self) -> Option<Vec<[&Self; 2]>> {
        let Value::Map(_) = &self.value else { return None };
        let (merged, mut own): (Vec<_>, Vec<_>) =
            self.own_pairs().partition(|it| it[0].text() == Some("<<"));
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

/// Parses the documents of a file. An error's message begins with its line number.
pub fn parse(text: &str) -> Result<Vec<Rc<Node>>> {
    let mut parser = Parser::new_from_str(text);
    let mut anchors = HashMap::<_, Rc<Node>>::new();
    // A stack. Its bottom entry collects the documents.
    let mut open = vec![OpenCollection::default()];
    let mut total_values = 0;
    loop {
        let (event, marker) =
            parser.next_token().map_err(|it| anyhow!("{}: {}", it.marker().line(), it.info()))?;
        let line = marker.line();
        let is_map = event == Event::MappingEnd;
        let (node, anchor) = match event {
            Event::StreamEnd => return Ok(open.swap_remove(0).nodes),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                ensure!(open.len() <= MAX_LEVELS, "{line}: it nests over {MAX_LEVELS} deep");
                open.push(OpenCollection { line, anchor, nodes: Vec::new() });
                continue;
            }
            Event::Scalar(text, _, anchor, _) => {
                let values = 1 + text.len() / VALUE_BYTES;
                total_values += values;
                (Node::new(line, Value::Text(text), values, 0), anchor)
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let OpenCollection { line, anchor, nodes } =
                    open.pop().expect("the parser pairs them");
                let values = 1 + nodes.iter().map(|node| node.values).sum::<usize>();
                let levels = 1 + nodes.iter().map(|node| node.levels).max().unwrap_or(0);
                let value = if is_map { Value::Map(nodes) } else { Value::List(nodes) };
                (Node::new(line, value, values, levels), anchor)
            }
            Event::Alias(anchor) => {
                let Some(node) = anchors.get(&anchor) else {
                    bail!("{line}: an alias holds itself")
                };
                ensure!(
                    open.len() + node.levels <= MAX_LEVELS,
                    "{line}: it nests over {MAX_LEVELS} deep"
                );
                total_values += node.values;
                node.is_aliased.set(true);
                (node.clone(), 0)
            }
            _ => continue,
        };
        ensure!(
            total_values <= MAX_VALUES,
            "{line}: with its aliases it has over {MAX_VALUES} values"
        );
        if anchor > 0 {
            anchors.insert(anchor, node.clone());
        }
        open.last_mut().expect("the documents stay open").nodes.push(node);
    }
}
