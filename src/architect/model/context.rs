//! What a model is told about the project: configured sources only, the most relevant first.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use heck::ToSnakeCase;
use walkdir::WalkDir;

use super::Consultation;
use crate::diagnostic::Result;
use crate::openapi::{Direction, Operation, Outline, Spec, is_url};
use crate::traffic::{Route, Store};

/// In bytes. Local servers often have room for 4,096 tokens, and Ollama drops the excess unasked.
const LOCAL_BUDGET: usize = 6 << 10;
const CLOUD_BUDGET: usize = 48 << 10;
/// No one story or operation crowds out the rest.
const MAX_ITEM_LENGTH: usize = 2 << 10;

pub struct Section {
    pub title: String,
    pub items: Vec<String>,
}

impl Consultation<'_> {
    pub(super) fn budget(&self) -> usize {
        if self.provider.is_local { LOCAL_BUDGET } else { CLOUD_BUDGET }
    }

    /// `first`, and then the sources. A section may use the room that those before it left.
    pub(super) fn material(&self, first: Vec<Section>, intent: &str) -> Result<String> {
        let mut sections = first;
        sections.extend(self.sources()?);
        sections.retain(|section| !section.items.is_empty());
        sections.sort_by_key(|section| section.items.iter().map(String::len).sum::<usize>());
        let (mut material, total) = (String::new(), sections.len());
        for (index, Section { title, mut items }) in sections.into_iter().enumerate() {
            let mut room = self.budget().saturating_sub(material.len()) / (total - index);
            sort_by_relevance(&mut items, intent, |item| item);
            material += &format!("# {title}\n");
            let mut left_out = items.len();
            for item in &items {
                // Masked before it is cut, since half a secret is not recognised.
                let item = self.secrets.mask(item);
                let item = &item[..item.floor_char_boundary(MAX_ITEM_LENGTH)];
                let Some(left) = room.checked_sub(item.len() + 1) else { break };
                material.extend([item, "\n"]);
                (room, left_out) = (left, left_out - 1);
            }
            material +=
                &if left_out > 0 { format!("({left_out} more left out)\n\n") } else { "\n".into() };
        }
        Ok(material)
    }

    fn sources(&self) -> Result<Vec<Section>> {
        let (project, policy) = (self.project, self.policy);
        let variables: BTreeSet<_> =
            self.secrets.variable_names().map(|name| format!("{{{{{name}}}}}")).collect();
        let mut sections = vec![Section {
            title: "Variables that exist".into(),
            items: variables.into_iter().collect(),
        }];
        let own = policy.sources.spec.iter().map(|spec| ("Operations of the API".into(), spec));
        let others = policy
            .dependencies
            .iter()
            .map(|it| (format!("Operations of its dependency {}", it.name), &it.spec));
        for (title, path) in own.chain(others).filter(|(_, path)| !is_url(path)) {
            let spec = Spec::load(project, path)?;
            sections.push(Section {
                title,
                items: spec.operations.iter().map(|it| describe(&spec, it)).collect(),
            });
        }
        if let Some(directory) = &policy.sources.stories {
            let files = WalkDir::new(project.writable(directory)?)
                .sort_by_file_name()
                .into_iter()
                .flatten();
            let stories = files.filter(|it| {
                it.file_type().is_file() && it.path().extension().is_some_and(|it| it == "md")
            });
            let items = stories.filter_map(|story| project.read_text(story.path()).transpose());
            sections.push(Section {
                title: "User stories".into(),
                items: items.collect::<Result<_>>()?,
            });
        }
        if policy.sources.traffic.is_some()
            && let Some(store) = Store::open_if_present(project)?
        {
            let mut routes = BTreeSet::new();
            for session in store.sessions()? {
                routes.extend(
                    store
                        .calls(&session)?
                        .iter()
                        .filter_map(|call| Some((Route::of(call), call.status?))),
                );
            }
            let items =
                routes.into_iter().map(|(route, status)| format!("{route} -> {status}")).collect();
            sections.push(Section { title: "Recorded routes".into(), items });
        }
        Ok(sections)
    }
}

/// Those that share the most words with `intent` come first.
pub fn sort_by_relevance<T>(items: &mut [T], intent: &str, text: impl Fn(&T) -> &str) {
    let stems = |text: &str| -> HashSet<String> {
        let words = text.to_snake_case();
        words
            .split('_')
            .filter(|word| word.len() > 2)
            .map(|it| it.trim_end_matches('s').chars().take(6).collect())
            .collect()
    };
    let wanted = stems(intent);
    items.sort_by_cached_key(|item| Reverse(stems(text(item)).intersection(&wanted).count()));
}

/// A few lines of names and types, in place of pages of schema.
fn describe(spec: &Spec, operation: &Operation) -> String {
    let fields = |schema, direction| {
        let fields = Outline::of([spec.schema(schema)]).fields(direction);
        let described = fields.iter().map(|(name, field)| {
            let kind =
                field.outline().kinds().first().map_or(String::new(), |kind| format!(" ({kind})"));
            format!("{name}{}{kind}", if field.required { "" } else { "?" })
        });
        described.collect::<Vec<_>>()
    };
    let Operation { id, method, path, summary, .. } = operation;
    let parameters = operation
        .parameters
        .iter()
        .map(|it| format!("{}{} in {}", it.name, if it.required { "" } else { "?" }, it.place));
    let body = operation.json_body().or(operation.body.first());
    let answer = operation.success().and_then(|response| response.json());
    let details = [
        ("parameters", parameters.collect()),
        ("needs", operation.security.iter().map(|schemes| schemes.join(" and ")).collect()),
        (
            "body",
            body.map_or_else(Vec::new, |it| {
                [vec![it.name.clone()], fields(&it.schema, Direction::Request)].concat()
            }),
        ),
        ("statuses", operation.responses.iter().map(|it| it.status.clone()).collect()),
        ("returns", answer.map_or_else(Vec::new, |it| fields(&it.schema, Direction::Response))),
    ];
    let details = details.into_iter().filter(|(_, items): &(_, Vec<String>)| !items.is_empty());
    let details: String =
        details.map(|(label, items)| format!("\n  {label} {}", items.join(", "))).collect();
    format!("{method} {}{path} [{id}] {summary}{details}", spec.base_path())
}
