//! What a call did to the service, judged by its method, its words and its response.

use entroping_proxy::text::words;
use entroping_proxy::{Category, Piece, Placeholder, pieces};

use super::body::{Kind, Node};
use super::flow::Step;
use super::graph::DISTINCT_DIGITS;
use super::naming::singular;
use super::vocabulary::{
    ADDITIONS, DELETIONS, IDENTIFIERS, LOGINS, LOGOUTS, QUERIES, QUERY_METHODS, SERIALS, UPDATES,
};
use crate::traffic::Operation;

/// How far below a response's root the record that it is about may lie, as in a SOAP envelope.
const DEEPEST_RECORD: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A read, or a write that was refused.
    None,
    LogsIn,
    LogsOut,
    Creates,
    Changes,
    Deletes,
}

impl Effect {
    /// Judging may read the whole response, and checks ask again for each of its values.
    pub fn of(step: &Step) -> Self {
        *step.effect.get_or_init(|| Self::judge(step))
    }

    fn judge(step: &Step) -> Self {
        let (method, action) = (step.method(), action(step));
        let is_redirect = (300..400).contains(&step.status) && step.status != 304;
        let has_secret = |text: &str, category| {
            Placeholder::all_in(text).any(|(_, secret)| secret.category == category)
        };
        let body = step.request().body.text().unwrap_or_default();
        let first_word = words(&action).next().unwrap_or_default();
        let is_addition = || words(&action).any(is_adding_word);
        match method {
            _ if step.status >= 400 || QUERY_METHODS.has(method) => Self::None,
            _ if LOGOUTS.occur_in(&action) => Self::LogsOut,
            // A link can write too. It then redirects, and mostly carries a token.
            "GET" if is_redirect && DELETIONS.occur_in(&action) => Self::Deletes,
            "GET" if is_redirect && has_secret(&step.exchange.call.url, Category::Csrf) => {
                Self::Changes
            }
            _ if step.is_read() => Self::None,
            "DELETE" if LOGINS.end(step.address().path) => Self::LogsOut,
            "DELETE" => Self::Deletes,
            _ if is_login(step) => Self::LogsIn,
            _ if logs_in_as_its_sender(step) => Self::LogsIn,
            _ if step.status == 201 => Self::Creates,
            _ if method != "POST" => Self::Changes,
            _ if DELETIONS.occur_in(&action) => Self::Deletes,
            _ if is_addition() => Self::Creates,
            _ if QUERIES.has(first_word) || is_graphql_query(step) => Self::None,
            _ if UPDATES.occur_in(&action) => Self::Changes,
            // WS-Security sends the password with every call.
            _ if has_secret(body, Category::Password)
                && !has_secret(body, Category::Email)
                && !body.contains("UsernameToken") =>
            {
                Self::LogsIn
            }
            _ if words(&action).any(|word| singular(word) != word.to_lowercase()) => Self::Creates,
            _ if trades_password_for_token(step) => Self::LogsIn,
            _ if new_id(step).is_some() || redirects_to_new_id(step) => Self::Creates,
            _ => Self::Changes,
        }
    }

    pub fn is_write(self) -> bool {
        matches!(self, Self::Creates | Self::Changes | Self::Deletes)
    }
}

/// The words that say what a call is for: its operation, or else the end of its path.
pub fn action(step: &Step) -> String {
    let path = step.address().path.trim_end_matches('/');
    let last = path.rsplit('/').next().unwrap_or(path);
    let stem = || last.split('.').next().unwrap_or(last).into();
    step.operation.as_ref().map_or_else(stem, ToString::to_string)
}

pub fn is_login(step: &Step) -> bool {
    let path = step.address().path;
    // The word `token` in a placeholder is ours, and says nothing about the call.
    let says_login =
        |text| pieces(text).any(|it| matches!(it, Piece::Text(text) if LOGINS.occur_in(text)));
    let has_action = |(name, value): (&str, _)| name.len() <= 6 && says_login(value);
    let query = step.address().query.unwrap_or_default();
    says_login(path)
        || path.trim_end_matches('/').ends_with("auth")
        || query.split('&').filter_map(|it| it.split_once('=')).any(has_action)
        || step.operation.iter().flat_map(Operation::spellings).any(|it| LOGINS.occur_in(it))
}

/// The id of the record that a response is about, if the request did not name it.
pub fn new_id(step: &Step) -> Option<Node<'_>> {
    let subject = singular(&step.collection);
    let action = action(step);
    let is_own_id = |node: &Node<'_>| match words(node.name()).collect::<Vec<_>>()[..] {
        [id] => IDENTIFIERS.has(id),
        [.., noun, id] if IDENTIFIERS.has(id) || SERIALS.has(id) => {
            let noun = noun.to_lowercase();
            subject.ends_with(&noun) || action.to_lowercase().contains(&noun)
        }
        _ => false,
    };
    // The `id` of a JSON-RPC message is no record's.
    let is_message = |node: &Node<'_>| {
        node.parent().is_some_and(|it| it.index == 0 && it.member("result").is_some())
            && step.request().body.text().is_some_and(|it| it.contains("\"method\""))
    };
    let is_in_list = |node: &Node<'_>| {
        node.ancestors().any(|it| it.kind() == Kind::List && it.children().nth(1).is_some())
    };
    let scalars =
        || step.document.nodes().filter(|it| it.is_scalar() && step.document.page.is_none());
    let ids = scalars().filter(|it| matches!(it.kind(), Kind::String | Kind::Number));
    let ids = ids.filter(|it| !matches!(it.value(), "" | "0") && is_own_id(it));
    // An RPC method may answer with the new id and nothing else.
    let only_value = || {
        let only = scalars().next().filter(|_| scalars().nth(1).is_none())?;
        let is_code = only.value().contains(char::is_numeric)
            && !only.value().contains([' ', '~', '.', ':'])
            && (only.value().contains(char::is_alphabetic) || words(&action).any(is_adding_word));
        is_code.then_some(only)
    };
    let id = ids
        .filter(|it| it.ancestors().count() <= DEEPEST_RECORD && !is_message(it) && !is_in_list(it))
        .min_by_key(|it| it.ancestors().count())
        .or_else(only_value)?;
    let body = step.request().body.text().unwrap_or_default();
    if id.value().len() >= DISTINCT_DIGITS && body.contains(id.value()) {
        return None;
    }
    (!step.address().path.split('/').any(|segment| segment == id.value())).then_some(id)
}

/// Such as `add`, and `newticket` or `createuser`.
fn is_adding_word(word: &str) -> bool {
    let word = word.to_lowercase();
    let is_compound = |verb| word.strip_prefix(verb).is_some_and(|rest| rest.len() > 2);
    ADDITIONS.has(&word) || ["new", "create"].into_iter().any(is_compound)
}

/// A password from the env file is that of an account which is there already.
fn trades_password_for_token(step: &Step) -> bool {
    let sent = Placeholder::all_in(step.request().body.text().unwrap_or_default());
    let is_token = |it: &Placeholder<'_>| it.category == Category::Token || it.jwt().is_some();
    sent.filter(|it| it.1.category == Category::Password && it.1.variable.is_some()).count() == 1
        && Placeholder::all_in(step.response_text()).any(|it| is_token(&it.1))
}

/// Whoever already sends the password as credentials has the account, whatever the status says.
fn logs_in_as_its_sender(step: &Step) -> bool {
    let request = step.request();
    let credentials = request.headers.get("authorization").unwrap_or_default();
    let is_in_body = |secret: Placeholder<'_>| {
        Placeholder::all_in(request.body.text().unwrap_or_default())
            .any(|(_, other)| other.tag == secret.tag)
    };
    credentials.starts_with("Basic ")
        && Placeholder::all_in(credentials).any(|(_, secret)| is_in_body(secret))
        && trades_password_for_token(step)
}

fn is_graphql_query(step: &Step) -> bool {
    let body = step.request().body.text().unwrap_or_default();
    step.operation.is_some() && body.contains("\"query\"") && !body.contains("mutation")
}

fn redirects_to_new_id(step: &Step) -> bool {
    let is_new_number = |part: &str| {
        part.parse::<u64>().is_ok() && !step.address().path.split('/').any(|it| it == part)
    };
    let target = step.response().headers.get("location").unwrap_or_default();
    target.split('?').next().unwrap_or(target).split('/').any(is_new_number)
}
