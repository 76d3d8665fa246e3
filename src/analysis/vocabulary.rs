//! Every word list and protocol fact that analysis rests on, each with where it comes from.
//! Evidence from the traffic outranks all of them.

use std::sync::OnceLock;

use entroping_proxy::text::words;
use foldhash::HashSet;

/// Lower-case words, matched whole and in any letter case.
pub struct Words {
    list: &'static str,
    set: OnceLock<HashSet<&'static [u8]>>,
}

const LONGEST_WORD: usize = 32;

impl Words {
    /// With spaces between the words.
    pub const fn new(list: &'static str) -> Self {
        Self { list, set: OnceLock::new() }
    }

    pub fn has(&self, word: &str) -> bool {
        self.has_joined("", word)
    }

    /// Whether any word of a name or path is listed, alone or joined to the next, as in `sign-in`.
    pub fn occur_in(&self, name: &str) -> bool {
        let mut last = "";
        words(name).any(|word| self.has_either(std::mem::replace(&mut last, word), word))
    }

    /// Whether the last word of a name is listed, alone or joined to the one before.
    pub fn end(&self, name: &str) -> bool {
        let (before, last) = words(name).fold(("", ""), |(_, last), word| (last, word));
        self.has_either(before, last)
    }

    fn has_either(&self, before: &str, word: &str) -> bool {
        self.has(word) || (!before.is_empty() && self.has_joined(before, word))
    }

    fn has_joined(&self, start: &str, end: &str) -> bool {
        let mut buffer = [0; LONGEST_WORD];
        let Some(lower) = buffer.get_mut(..start.len() + end.len()) else { return false };
        let bytes = start.bytes().chain(end.bytes());
        lower.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = byte.to_ascii_lowercase());
        self.set.get_or_init(|| self.iter().map(str::as_bytes).collect()).contains(&*lower)
    }

    /// Whether a name has any of the words in it, even inside a longer one.
    pub fn has_stem_of(&self, name: &str) -> bool {
        self.iter().any(|stem| name.to_ascii_lowercase().contains(stem))
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.list.split(' ')
    }
}

macro_rules! words {
    ($($(#[$source:meta])+ $name:ident = $list:literal;)+) => {
        $($(#[$source])+ pub static $name: Words = Words::new($list);)+
    };
}

// What a field's name says about its value.
words! {
    /// Database and API convention, with `jti` from RFC 7519.
    IDENTIFIERS = "id ids uuid guid uid oid gid sid pk ulid jti";
    /// Endings of English words that end in "id" and name no identifier.
    NOT_IDENTIFIERS = "valid droid hybrid liquid paid pyramid";
    /// API convention for a value that may name a record, and as often is a word that people chose.
    HANDLES = "slug code key name number num no nr ref reference handle alias ticket identifier";
    /// Business convention for a serial number.
    SERIALS = "number num no nr";
    /// HTTP and WebDAV validators (RFC 9110, RFC 4918), version control, and cryptography.
    REVISIONS = "rev revision version etag getetag ctag seq sequence generation checksum hash digest sha \
        sha1 sha256 shasum md5 commit build nonce salt seed cursor signature fingerprint random";
    /// Package indexes and object stores: the checksum of a file.
    DIGESTS = "checksum digest md5 sha1 sha256 sha512 shasum";
    /// The same: the field for the name of that file.
    FILE_NAMES = "file filename name path key";
    /// Replicated stores (Raft): the word before `index` in the name of a server-wide counter.
    LOG_POSITIONS = "create created modify modified raft commit applied last";
    /// Optimistic locking: the parameters in which a client says which revision it saw.
    PRECONDITIONS = "if expect expected cas prev previous base since rev revision version index";
    /// Unix and error reports: facts about the machine that answered.
    MACHINE = "stack stacktrace traceback backtrace hostname pid ppid cwd";
    /// Readings of the calendar, and the port that a server happens to have.
    READINGS = "port date year month day weekday hour minute second age ago";
    /// Monitoring convention for timings and for the use of resources.
    MEASURES = "timestamp took elapsed duration latency timing lag ttl ms msec millis micros nanos \
        ns sec secs expires expiry expiration remaining memory mem heap rss cpu disk free usage \
        goroutines inode loadavg quota gc";
    /// The columns of `top`, and of status pages like it.
    MACHINE_LOADS = "load cpu mem memory swap uptime";
    /// Monitoring convention for counts of things under way.
    GAUGES = "load fds idle process threads requests connections sockets clients";
    /// Those of them that are everyday words too, as in `free_seats`.
    ALLOWANCES = "remaining free usage quota";
    /// The parts of a date that two services agree on when they are asked at the same time.
    CALENDAR_PARTS = "year month day weekday";
    /// OAuth, caches and leases: how long something lasts.
    LIFETIMES = "ttl expire expires expiry expiration lifetime";
    /// Database convention for when a record was written or used.
    STAMPS = "created updated modified changed joined registered login seen timestamp";
    /// Lengths of time that are as often a fact about a thing as a timing.
    DURATIONS = "duration time seconds secs sec";
    /// Accounting: however large, these are quantities.
    AMOUNTS = "amount total price balance cents cost sum value quantity fee tax budget salary";
    /// Monitoring convention: with these, a number of bytes is a reading and not a file's size.
    USAGE = "sent received used use in out read written allocated available db database cache";
    /// Monitoring convention: routes at which every number is a reading.
    MONITORING = "metrics stats statistics status health varz";
    /// Endings of names for a number of bytes.
    SIZES = "size sizes length bytes";
    /// Configuration convention: a limit or a default is a setting, whatever it measures.
    SETTINGS = "max min limit default page batch timeout interval";
    /// Caches and leases: a lifetime that the client chose comes back counting down.
    COUNTDOWNS = "ttl expire expires remaining";
    /// API convention for a field whose length a response may report as a size.
    CONTENTS = "content contents data body text value";
    /// The ends of the names of what a client draws itself: OAuth's `state` and `nonce`, the
    /// idempotency keys of payment APIs and of AWS, and request ids.
    CLIENT_DRAWN = "nonce state idempotencykey idempotencytoken clienttoken requestid";
    /// Forms that change a password: the field for the one that the account has now.
    PRESENT_PASSWORDS = "old current existing previous";
    /// What password rules say of a password that breaks them.
    WEAKNESSES = "tooshort weak toocommon toosimple minlength atleast";
    /// Request signing (RFC 5849, RFC 9421, Hawk, webhooks).
    SIGNATURES = "signature sig hmac mac hawk";
    /// Parameters whose only job is to defeat a cache, as jQuery sends.
    CACHE_BUSTERS = "_ nocache cachebust cachebuster rnd";
    /// Signing and tracing: they tell one message from another, and say nothing of its subject.
    MESSAGE_IDS = "nonce signature idempotency request trace correlation";
    /// Login forms.
    USER_NAMES = "user username userid login account";
}

// How APIs structure their data and their URLs.
words! {
    /// Envelopes (JSON:API, HAL, GraphQL connections), ORM look-ups and generic verbs. They say
    /// nothing of what a value belongs to.
    FILLERS = "id ids uuid guid uid pk number num no nr key slug code name ref by exact eq in x \
        data result results response value payload body attributes node nodes edges rows content \
        embedded input variables params href location api create new add get list search json \
        graphql";
    /// The schemes, hosts and script extensions of URLs. They name no kind of thing.
    URL_WORDS = "http https localhost www index php asp aspx jsp cgi do action";
    /// Web frameworks' routes: what a page does with the record whose id follows.
    PAGE_VERBS = "edit show view detail details update delete remove";
    /// RFC 5322: the part of an e-mail address after the `@`.
    MAIL_DOMAINS = "domain";
    /// Envelopes of lists. In a path the same words may name a collection.
    LIST_WRAPPERS = "items entries objects hits";
    /// JSON:API and GraphQL: the member that says what an object is.
    TYPE_FIELDS = "type __typename";
    /// Name and value pairs, with XML-RPC's typed values.
    PAIR_VALUES = "value int i4 double";
    /// The other half of such a pair.
    PAIR_NAMES = "name key";
    /// REST convention: the fields that tell the items of a list apart, the most telling first.
    ITEM_LABELS = "name title label key slug path href id";
    /// REST convention: the fields that hold the last segment of a resource's own URL.
    RESOURCE_NAMES = "id _id slug name key username";
    /// Pagination parameters. They count things even where a collection has the same name.
    COUNTERS = "page limit offset count size";
    /// Link relations of RFC 8288.
    PAGING_LINKS = "next prev";
    /// Sorting parameters.
    SORTING = "sort sortby order orderby ordering descending";
    /// Routes and RPC methods that log in, with OAuth's token endpoint.
    LOGINS = "login logon signin authenticate token tokens session sessions";
    /// Routes and RPC methods that end a session.
    LOGOUTS = "logout logoff signout revoke";
    /// Routes, form actions and RPC methods that make a record.
    ADDITIONS = "add new create insert register signup";
    /// Those that change one, and the resources of which a service has only one.
    UPDATES = "edit update change set save rename move options settings preferences config status";
    /// The verbs of RPC methods and routes that only read, though they are posted.
    QUERIES = "get list find search query read fetch count range lookup select describe scan check \
        validate preview heartbeat ping poll";
    /// RFC 4918, RFC 3253, RFC 5323 and HTTP QUERY: further methods that only read.
    QUERY_METHODS = "propfind report search query";
    /// Routes and form actions that delete.
    DELETIONS = "delete remove trash destroy del";
    /// Routes that create an account or change settings.
    CREATIONS = "register signup user users add new create put set config install init hook hooks";
    /// Routes of pictures that are drawn anew for each request.
    DRAWN_PICTURES = "captcha qr qrcode otp avatar avatars identicon chart graph random";
    /// Job APIs: the field that a client polls.
    JOB_FIELDS = "status state phase stage done ready finished complete completed running";
    /// Job APIs: the values of that field while work goes on.
    JOB_UNDER_WAY = "pending queued enqueued processing running accepted scheduled started";
}

// Services that are shared with other runs and other people.
words! {
    /// Fields that head a record, whatever word comes before them.
    TITLES = "title subject summary headline slug";
    /// Fields that name a record if they are its own, and otherwise refer to another.
    RECORD_NAMES = "name label path";
    /// The same for codes, which only a new record is given.
    RECORD_CODES = "code key identifier handle alias ref reference sku";
    /// Commerce: the records that own a `sku`. Any other only refers to one.
    GOODS = "product item article variant sku";
    /// Records that are a web address, and the fields that hold one. A service keeps each once.
    LINKS = "bookmark link url";
    /// Words before a field's name that do not say whose it is.
    FIELD_PREFIXES = "new field form txt input display short unique external client";
    /// Forms: the fields that carry the button that was pressed.
    BUTTONS = "submit action op commit button save";
    /// Records that have a login name.
    ACCOUNTS = "user account member customer";
    /// Pagination convention: what a list's envelope says of the whole list.
    PAGING = "count total totals size length pages last next more end to from hits results found \
        matched truncated empty max offset";
    /// Running totals, wherever they stand.
    TALLIES = "count stock balance available remaining used";
    /// Routes that add up all records.
    AGGREGATES = "stats statistics summary report reports dashboard count totals metrics";
    /// A record's place among others, with the columns of nested sets.
    POSITIONS = "position rank index order lft rght rgt";
    /// Pagination parameters that name the record to go on from.
    CURSORS = "after before since cursor marker start from";
    /// Commerce: routes whose state the session holds.
    CARTS = "cart basket checkout";
    /// Headings of lists that show only the newest records.
    LATEST = "recent recently latest newest activity";
    /// Parameters for the words to search for.
    SEARCHES = "q s query search term keyword keywords filter";
    /// The first words of what a page says of an empty list.
    EMPTY_STATES = "no none nothing empty kein keine aucun aucune";
}

// HTTP.
words! {
    /// RFC 9110 framing, and the tracing headers of W3C Trace Context and of API clients. Whoever
    /// sends a request writes these anew.
    SENDER_HEADERS = "host content-length content-encoding cookie proxy-authorization te trailer \
        http2-settings expect postman-token traceparent sentry-trace sec-fetch-mode";
    /// AWS Signature 4: whoever signs a request writes these.
    AWS_SIGNING_HEADERS = "x-amz-date x-amz-content-sha256";
    /// The Fetch standard: a browser adds these to any request.
    BROWSER_HEADERS = "upgrade-insecure-requests dnt priority cache-control pragma baggage";
    /// RFC 9110 content negotiation. These hold vocabulary, never data.
    NEGOTIATION_HEADERS = "accept accept-language content-type user-agent";
    /// Words in the names of headers that differ between two sendings of one read.
    INCIDENTAL_HEADERS = "referer date time timestamp nonce signature trace traceparent requestid \
        cache postman";
    /// RFC 9110, RFC 9111 and CSP: response headers that hold nothing a client sends back.
    DELIVERY_HEADERS = "date server vary content-type content-length cache-control \
        content-security-policy expires";
    /// RFC 9110, RFC 6266 and pagination convention: headers that are part of what a response says.
    MEANINGFUL_HEADERS = "location content-disposition x-total-count";
    /// RFC 9110, RFC 8288, RFC 6797, RFC 4918 and the Fetch standard: headers that a client acts on.
    CONTRACT_HEADERS = "content-language content-location content-range www-authenticate link \
        access-control-allow-origin access-control-allow-credentials strict-transport-security \
        x-frame-options x-content-type-options dav";
    /// The same sources: such headers whose value is a list in any order and any letter case.
    SET_HEADERS = "allow cache-control access-control-allow-methods access-control-allow-headers \
        access-control-expose-headers";
    /// Pagination convention: words in the names of the headers that describe a list.
    PAGING_HEADERS = "total totalpages page pages pagination";
    /// Words in the media types of archives and documents, which hold the time of their making.
    STAMPED_TYPES = "zip gzip tar pdf officedocument opendocument msword excel";
    /// Prefixes of the cookies that analytics scripts set in the page. No service depends on them.
    ANALYTICS_COOKIES = "_ga _gid _gcl _fbp _hj _pk_ _clck __utm ajs_ mp_";
    /// Stems of the names that web frameworks give to the cookie of a login.
    LOGIN_COOKIES = "sess sid auth token jwt user";
    /// Other stems of the names of cookies and of their headers. They name no instance.
    COOKIE_WORDS = "srf cookie secure remember identity settings verification";
    /// IANA's top-level media types whose content is fixed.
    ASSET_TYPES = "image font audio video";
}

// What a mock matches and serves.
words! {
    /// RFC 9110, RFC 4918, SOAP 1.1, AWS and OData: request headers that say which operation is
    /// meant, on what, or under which condition.
    OPERATION_HEADERS = "x-amz-target soapaction x-http-method-override x-http-method x-method-override \
        range x-ms-range if-match if-none-match if-modified-since if-unmodified-since depth \
        destination overwrite x-amz-copy-source x-ms-copy-source x-ms-lease-action";
    /// RFC 9110: request headers that only carry the message.
    TRANSPORT_HEADERS = "host accept-encoding te trailer expect http2-settings proxy-authorization";
    /// RFC 9110 and the Fetch standard: request headers about the client and where it stands.
    CIRCUMSTANCE_HEADERS = "user-agent x-amz-user-agent origin referer cache-control \
        pragma priority";
    /// Tracing, signing, retries and the telemetry of SDKs: words in the names of headers that
    /// belong to one message.
    MESSAGE_HEADERS = "requestid trace traceparent tracestate traceid span spanid baggage b3 correlation \
        correlationid messageid invocation idempotency nonce signature date time timestamp timeout \
        deadline retry attempt sdkrequest telemetry postman apiclient";
    /// RFC 9530, RFC 1864 and object stores: words in the names of headers that sum up the body.
    BODY_DIGESTS = "contentlength digest checksum md5 sha1 sha256 crc32 crc32c crc64 googhash";
    /// RFC 9110 and RFC 6266: response headers that mark the body as a file.
    FILE_HEADERS = "etag last-modified accept-ranges content-range content-disposition";
    /// RFC 9110 and RFC 7838: they describe the recorded connection.
    RECORDED_ONLY_HEADERS = "alt-svc date trailer";
    /// API convention: what a client names with an id of its own making, even in a read.
    OCCASIONS = "message msg messageid requestid client call req transaction txn session conversation \
        context operation run span query device";
    /// XML Schema, WSDL and WS-Addressing: attributes whose URI is a name and no link.
    URI_NAMES = "targetnamespace namespace soapaction";
    /// API convention, and JSON-RPC: the last word in the name of a protocol's version.
    VERSIONS = "version jsonrpc";
    /// Monitoring convention: what a client or a server measures anew each time.
    TIMINGS = "elapsed took duration latency uptime time timestamp pid port";
    /// OAuth and cloud credentials: words in the name of the time at which a token ends.
    EXPIRIES = "expires expiry expiration expire exp";
}

// HTML.
words! {
    /// The common phrasing elements. They style words and do not set them apart.
    INLINE_ELEMENTS = "a b i em strong span small code font";
    /// WAI-ARIA landmarks that are not a page's own content.
    CHROME_ROLES = "navigation banner contentinfo";
    /// CSS convention for the same parts.
    CHROME_CLASSES = "nav navbar navigation menu header footer sidebar toolbar breadcrumbs";
    /// Of those, the ones that cards, posts and comments have too.
    RECORD_ENDS = "header footer";
    /// WAI-ARIA's live regions, and CSS convention for a message about what was just done.
    NOTICE_NAMES = "alert status notice notification flash message messages success error warning";
    /// CSS convention for what is drawn anew on each view.
    DRAWN_ELEMENTS = "captcha random";
    /// CSS frameworks' classes for `display: none`.
    HIDING_CLASSES = "hidden hide d-none is-hidden";
    /// Form fields for the parts of a date, in `strftime`-like abbreviations too.
    DATE_PARTS = "year month day hour minute second yy yyyy mm dd hh mn ss min sec 1i 2i 3i 4i 5i";
}

/// RFC 9110: the headers that ask for a 304.
pub const CACHE_VALIDATORS: [&str; 2] = ["If-None-Match", "If-Modified-Since"];
/// RFC 9110, RFC 4918 and RFC 8470: statuses that can mean "not yet".
pub const NOT_YET: [u16; 7] = [202, 204, 404, 409, 423, 425, 503];
/// libcurl's jar drops a longer cookie, and sends no more than this in all.
pub const LONGEST_COOKIE: usize = 4096;
pub const LONGEST_COOKIE_HEADER: usize = 8190;
/// The example pair of RFC 7636. A recorded verifier is a secret, and its challenge is its digest.
pub const PKCE_VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
pub const PKCE_CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
