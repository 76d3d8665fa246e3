//! The form of a JSON body without its values, as a baseline keeps it.

use std::collections::BTreeSet;

use entroping_proxy::text::KeyKind;

use crate::analysis::body::{Document, Kind, Node};
use crate::traffic::PARAMETER;

/// Lines such as `$.items[].id:number`. A list is described by its first item.
pub fn of(body: &str) -> Vec<String> {
    let mut shape = BTreeSet::new();
    Document::of_json(body).root().inspect(|&root| describe(root, "$".into(), &mut shape));
    shape.into_iter().map(|(path, kind)| format!("{path}:{kind}")).collect()
}

fn describe(node: Node<'_>, path: String, shape: &mut BTreeSet<(String, &str)>) {
    let is_list = node.kind() == Kind::List;
    for child in node.children().take(if is_list { 1 } else { usize::MAX }) {
        let step = match child.name() {
            _ if is_list => "[]".into(),
            key if KeyKind::of(key) >= KeyKind::Identifier => format!(".{PARAMETER}"),
            key => format!(".{}", key.replace('\\', r"\\").replace('.', r"\.")),
        };
        describe(child, format!("{path}{step}"), shape);
    }
    shape.insert((path, node.kind().json_type()));
}
