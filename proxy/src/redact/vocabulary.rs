//! Every word list of the redactor, each with the protocol or convention that it comes from.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::names::Condition::{self, *};
use crate::Category::{self, *};

/// Lower-case words with spaces between them.
pub(super) struct Words {
    list: &'static str,
    /// A bit for the `signature` of each word. Most other words are turned away by this alone.
    filter: [u64; FILTER_BITS / 64],
    set: OnceLock<HashSet<&'static str>>,
}

const FILTER_BITS: usize = 1024;

const fn words(list: &'static str) -> Words {
    let (mut filter, mut rest, mut length) = ([0; FILTER_BITS / 64], list.as_bytes(), 0);
    while length <= rest.len() {
        if length < rest.len() && rest[length] != b' ' {
            length += 1;
            continue;
        }
        let (word, others) = rest.split_at(length);
        filter[signature(word) / 64] |= 1 << (signature(word) % 64);
        let [_, others @ ..] = others else { break };
        (rest, length) = (others, 0);
    }
    Words { list, filter, set: OnceLock::new() }
}

/// The same in any ASCII letter case.
#[inline]
const fn signature(word: &[u8]) -> usize {
    let ([first, ..], [.., last]) = (word, word) else { return 0 };
    let bytes = [*first, word[word.len() / 2], *last, word.len() as u8];
    let hash = (u32::from_le_bytes(bytes) | 0x0020_2020).wrapping_mul(0x9e37_79b9);
    (hash >> (32 - FILTER_BITS.ilog2())) as usize
}

impl Words {
    /// Ignores letter case.
    #[inline]
    pub fn has(&self, word: &str) -> bool {
        (self.may_have(word) || !word.is_ascii())
            && (self.set_has(word)
                || (word.contains(char::is_uppercase) && self.set_has(&word.to_lowercase())))
    }

    /// For a word that is in lower case already.
    #[inline]
    pub fn has_lower(&self, word: &str) -> bool {
        self.may_have(word) && self.set_has(word)
    }

    #[inline]
    fn may_have(&self, word: &str) -> bool {
        let bit = signature(word.as_bytes());
        self.filter[bit / 64] >> (bit % 64) & 1 == 1
    }

    fn set_has(&self, word: &str) -> bool {
        self.set.get_or_init(|| self.iter().collect()).contains(word)
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static str> {
        self.list.split(' ')
    }
}

/// Whether `word` is in a short list with spaces between its entries, in any letter case.
#[inline]
pub(super) fn listed(list: &str, word: &str) -> bool {
    list.as_bytes()
        .split(|&byte| byte == b' ')
        .any(|entry| entry.eq_ignore_ascii_case(word.as_bytes()))
}

/// Secret anywhere in a name, with its words run together. The first group that matches decides.
pub(super) const STEMS: &[(&str, Category, Condition)] = &[
    // English, and its usual abbreviations.
    (
        "password passwd passphrase passcode passwrd pswd pswrd securityanswer secretanswer",
        Password,
        Always,
    ),
    // "Password" in other languages, in their own script and as identifiers spell it.
    (
        "passwort kennwort wachtwoord motdepasse contraseña contrasena contrasenya palavrapasse",
        Password,
        Always,
    ),
    (
        "lösenord losenord passord adgangskode kodeord salasana jelszó jelszo hasło lozinka",
        Password,
        Always,
    ),
    (
        "парол κωδικόςπρόσβασης סיסמ كلمةالمرور كلمةالسر رمزعبور पासवर्ड รหัสผ่าน şifre",
        Password,
        Always,
    ),
    (
        "matkhau mậtkhẩu katasandi katalaluan 密码 密碼 口令 パスワード 暗証番号 비밀번호",
        Password,
        Always,
    ),
    (
        "συνθηματικ lykilorð slaptažod slaptazod fjalëkalim contrasinal pasahitz nenosiri گذرواژه \
        كلمهالمرور পাসওয়ার্ড 暗証 패스워드",
        Password,
        Always,
    ),
    ("pincode pinblock", Password, Always),
    // Stored verifiers, including those of Windows.
    ("passhash pwhash pwdhash ntlmhash a1hash", Password, Always),
    // Request forgery tokens, and the page state of ASP.NET and JSF, which serves as one.
    ("csrf xsrf antiforgery authenticitytoken verificationtoken requestdigest", Csrf, Always),
    ("viewstate eventvalidation formhash formkey securityid", Csrf, Opaque),
    // What API providers call the keys that they issue.
    ("apikey accesskey appkey authkey applicationkey subscriptionkey consumerkey", ApiKey, Always),
    (
        "licensekey licencekey accountkey servicekey functionskey adminkey activationkey",
        ApiKey,
        Always,
    ),
    // Key material, SNMP's community string, and wallets' recovery phrases (BIP 39).
    (
        "secret privatekey privkey signingkey encryptionkey masterkey sharedkey decryptionkey",
        Secret,
        Always,
    ),
    ("recoverykey sshkey seedphrase recoveryphrase mnemonic", Secret, Always),
    ("communitystring snmpcommunity servercommunity rocommunity rwcommunity", Secret, Always),
    ("geheim segredo segreto секрет 密钥 密鑰 秘钥 秘密鍵 シークレット 비밀키", Secret, Always),
    ("confidentiel confidencial", Secret, PasswordLike),
    ("sessionid sessid sessionkey sesskey", Session, NotLabel),
    // One-time codes: OAuth (RFC 6749, 7636, 8628), SAML, and second factors.
    ("verificationcode authorizationcode authcode accesscode resetcode devicecode", Token, Always),
    ("recoverycode backupcode activationcode smscode mfacode 2facode onetimecode", Token, Always),
    (
        "codeverifier clientassertion samlresponse samlassertion samlart oauthverifier",
        Token,
        Always,
    ),
    (
        "logincode signincode verifycode otpcode totpcode scratchcode yourcode invitecode",
        Token,
        Code,
    ),
    (
        "bestätigungscode zugangscode codedevérification códigodeverifica кодподтверждения",
        Token,
        Code,
    ),
    ("验证码 驗證碼 認証コード 確認コード 인증번호", Token, Code),
    ("authorization authorisation", Authorization, NotLabel),
    ("tokens", Token, NotLabel),
    ("token токен 令牌 トークン 토큰", Token, Always),
    ("credential credencial zugangsdaten", Secret, NotLabel),
    ("nonce", Token, NotLabel),
    // Payment fields, as HTML's autofill names them.
    ("cardnumber creditcard ccnumber track2 cryptogram", Card, NotLabel),
    ("securitycode cvnumber cardverification verificationvalue kartenprüf", Card, Always),
    // Numbers that states and banks give to a person.
    ("socialsecurity passportnumber nationalid", Personal, Always),
    (
        "passport driverlicense driverslicense drivinglicence nationalinsurance socialinsurance",
        Personal,
        Number,
    ),
    (
        "taxid taxnumber taxpayerid taxfilenumber identitynumber personalnumber idcard nhsnumber",
        Personal,
        Number,
    ),
    ("accountnumber accountno acctno acctnum bankaccount cardno medicarenumber", Personal, Number),
    (
        "steuerid steuernummer versicherungsnummer ausweisnummer kontonummer personnummer",
        Personal,
        Number,
    ),
    (
        "codicefiscale securitesociale fødselsnummer fodselsnummer kimlikno 身份证 주민등록번호",
        Personal,
        Number,
    ),
    ("idnum idnumber ninumber servicenummer rodnecislo rodnéčíslo mynumber", Personal, Number),
    (
        "マイナンバー 個人番号 口座番号 免許証 旅券番号 保険者番号 年金番号 身分證 身份證 证件号 护照 银行卡 \
        社保 주민번호 계좌번호 여권번호 паспорт снилс иин рнокпп 銀行帳號 تعودتزهوت תעודתזהות رقمالهوية \
        الرقمالقومي کدملی บัตรประชาชน αμκα αφμ",
        Personal,
        Number,
    ),
    (
        "henkilötunnus henkilotunnus personnr kennitala isikukood asmenskodas personaskods rijksregister \
        identitycard identitydocument nationalnumber nationalcode citizenid civilid emiratesid residentid \
        personalcode personalid fiscalcode fiscalnumber seguridadsocial segurosocial numerodocumento \
        documentoidentidad contribuinte insurancenumber healthcard healthnumber medicalrecordnumber \
        rekeningnummer numerodecompte numerocuenta numerodecuenta rekening",
        Personal,
        Number,
    ),
    ("phonenumber telefon teléfono téléphone телефон 手机号 電話番号", Personal, Number),
];

/// Secret only as the last word of a name: abbreviations, and words with other meanings.
pub(super) static LAST_WORDS: [(Words, Category, Condition); 15] = [
    (words("pass pwd pw passw psw pwrd pword senha haslo heslo sifre mdp mima"), Password, Always),
    (
        words(
            "passe identified ha1 nthash lmhash clave parola parol parool geslo sandi pd κωδικός 암호",
        ),
        Password,
        PasswordLike,
    ),
    (words("pin puk"), Password, Always),
    (words("otp totp hotp jwt bearer"), Token, Always),
    (words("tok tkn jeton pat"), Token, PasswordLike),
    (words("cvv cvc csc cvn cvd ccv"), Card, Always),
    (words("pan"), Card, NotLabel),
    (words("ssn iban"), Personal, Always),
    // National identity and tax numbers by their official abbreviations, and telephone numbers.
    (
        words(
            "cpf dni nie nif nino nir bsn pesel aadhaar aadhar sin tin itin tfn curp rut tckn snils \
        cnp cpr ahv nid inn uinfin cnic cuit cuil oib jmbg egn amka rrn nhs cedula cédula clabe bban cbu \
            hetu nric ppsn mrn nik ktp npwp cccd cmnd iin pinfl iqama hkid mykad bvn nin niss nss nuss \
            cnh svnr fnr idnr emso инн ahvn avs ird phone telephone tel mobile cellphone msisdn celular",
        ),
        Personal,
        Number,
    ),
    (words("auth authentication creds cred"), Authorization, NotLabel),
    (words("session sid sess sitzung sesion sessao"), Session, NotLabel),
    (words("cookie cookies"), Cookie, NotLabel),
    (
        words(
            "key keys sk schluessel schlüssel cle clé llave chave chiave sleutel klucz klíč klic nyckel \
        anahtar anahtarı ключ キー 키",
        ),
        ApiKey,
        Opaque,
    ),
    (words("sig hmac salt psk pepper"), Token, NotLabel),
    (
        words(
            "signature code codes ticket assertion seed community verifier argument arg \
sign license licence grant access refresh crumb código codigo код",
        ),
        Token,
        Opaque,
    ),
];

/// Last words that programmers run together with the word before: `dbpass`, `userpwd`.
pub(super) static COMPOUND_ENDINGS: Words = words(
    "pass pwd pw psw psk otp cvv cvc pin token key auth schluessel schlüssel sleutel nyckel senha haslo heslo mima",
);

/// Suffixes of forms and encodings, which leave a secret a secret: `pin_value`, `pass_confirm`.
pub(super) static FILLER_WORDS: Words = words(
    "\
    value val hex base64 b64 base32 string str text txt raw plain plaintext clear cleartext data pem \
    confirm confirmation repeat again old new current first second number num no nr",
);

/// After a secret word, these say how the secret was hashed or encrypted: `pin_sha1`.
pub(super) static DIGEST_WORDS: Words =
    words("hash md5 sha sha1 sha256 sha512 digest enc encrypted crypt");

/// English words that contain a stem or a compound ending by chance.
pub(super) static INNOCENT_WORDS: Words = words(
    "\
    secretary secretaries secretariat secretion tokenizer tokenize tokenized tokenization \
    qpsk bpsk passwordless compass bypass overpass underpass lowpass highpass bandpass spin annonce annonces",
);

/// By English naming convention, a name that ends in one of these is metadata: `token_type`.
pub(super) static DESCRIPTIVE_WORDS: Words = words(
    "\
    type types kind name names username user label title description message messages error errors \
    hint prompt placeholder help url uri href link endpoint path file filename count length size \
    limit total used usage remaining at on in date time timestamp created updated modified changed \
    expires expiry expiration expired lifetime ttl timeout age duration seconds ms days enabled \
    disabled required supported valid status policy strength format method methods mode scheme \
    scope scopes provider issuer audience algorithm alg prefix field param parameter realm role \
    roles domain region last4 brand state target generator question symbol address amount slug \
    settings device host hostname namespace arn agent preview challenge captcha",
);

/// Last words of a name whose value is a URL.
pub(super) static URL_WORDS: Words = words("url uri link href webhook");

/// Last words of ids and digests: REST usage, HTTP validators (RFC 9110), tracing (W3C), version
/// control, and the public members of keys (RFC 7517).
pub(super) static IDENTIFIER_WORDS: Words = words(
    "\
    id ids uuid guid uid oid etag sha sha1 sha256 sha384 sha512 md5 digest checksum integrity \
    fingerprint thumbprint rev revision version ver commit build trace traceparent match cursor \
    crc crc32 crc32c crc64 sku serial cid kid x5c x5t modulus certificate cert boundary",
);

/// Last words of a position in a list, from GraphQL's connections and REST usage.
pub(super) static CURSOR_WORDS: Words =
    words("marker after before offset page continue continuation bookmark next");

/// In a sentence, these nouns are followed by the id of a thing and not by a credential.
pub(super) static IDENTIFIED_THINGS: Words = words(
    "\
    order invoice job task request req transaction txn tx reference tracking shipment container \
    image pod instance node blob tree parent object record document event span run batch base64 \
    ssh-rsa ssh-dss ssh-ed25519 ecdsa-sha2-nistp256 ecdsa-sha2-nistp384 ecdsa-sha2-nistp521",
);

/// Before `token`, these mark a position in a list (Google AIP-158, OData, RFC 6578) or a retry.
pub(super) static CURSOR_QUALIFIERS: Words = words(
    "page paging pagination next prev previous continuation cursor sync skip delta \
    resumption scroll idempotency",
);

/// Before `key`, these mark a public key, a cursor, or a key that a database or a queue looks up.
pub(super) static LOOKUP_QUALIFIERS: Words = words(
    "\
    public pub publishable site page pagination next continuation evaluated start idempotency sort \
    cache lock partition foreign object row range dedup deduplication issue translation \
    ref change version aggregation group correlation \
    parent owner record entity item business natural surrogate composite unique category",
);

/// Before `code`, these mark a code that is printed on goods or returned with an error.
pub(super) static PUBLIC_CODE_QUALIFIERS: Words =
    words("product item tracking bar error status source hash");

/// As the first word, these make a name a question or a pointer: `has_token`, `from_secret`.
pub(super) static POINTING_WORDS: Words = words("from has is use require requires show hide");

/// Before `pass` or `pin`, these mark a ticket, a round of work, a contact or a marker.
pub(super) static PASS_QUALIFIERS: Words =
    words("boarding season day ski render gpio input output map");

/// In `{"name": "password", "value": …}`, the members that give the name and the value: by their
/// last word, or by their whole name. From HTML forms, JSON Patch, plists and cloud APIs.
pub(super) static NAMING_WORDS: Words =
    words("name type key field header param parameter variable property");
pub(super) static NAMING_MEMBERS: Words = words("id path kind label setting option attribute");
pub(super) static VALUE_WORDS: Words = words("value values val v");
pub(super) static VALUE_MEMBERS: Words = words("default content string data stringdata");

/// Booleans with which configuration APIs mark the value beside them as secret.
pub(super) static SECRET_FLAGS: Words =
    words("sensitive masked secret secure secured encrypted concealed password");

/// Values of a `type` member that mark the value beside them as secret, without a secret word.
pub(super) static SECRET_TYPES: Words = words("securestring sensitive concealed encrypted masked");

/// The members of a JSON Web Key (RFC 7518, section 6) that have one or two letters.
pub(super) static PRIVATE_JWK_MEMBERS: Words = words("d p q dp dq qi k");
pub(super) static PUBLIC_JWK_MEMBERS: Words = words("n x y");

/// Members that list the columns of a table in JSON.
pub(super) static HEADING_MEMBERS: Words =
    words("columns cols fields headers header headings columnnames");

/// Names whose value is the operation: JSON-RPC, XML-RPC, SOAP, GraphQL, AWS and query-style APIs.
pub(super) static METHOD_MEMBERS: Words = words(
    "method methodname action soapaction xamztarget operation operationname op cmd command function",
);

/// What every call of JSON-RPC 2.0 and of XML-RPC has.
pub(super) static RPC_MARKERS: Words = words("jsonrpc methodcall");

/// HTML's elements that hold a script or styles, that hold a field's value, and that XML seldom has.
pub(super) static CODE_ELEMENTS: Words = words("script style");
pub(super) static FIELD_ELEMENTS: Words = words("input meta textarea param");
pub(super) static PAGE_ELEMENTS: Words = words("p div span table dl ul br code pre");

/// Parameters that name the calling application, and that many services take as its key.
pub(super) static CALLER_IDS: Words = words("api_id apiid app_id appid");

/// Names of the field that says who logs in.
pub(super) static USER_WORDS: Words = words(
    "\
    user username userid usr uname u login email account benutzer benutzername usuario utilisateur \
    identifiant utente gebruiker логин",
);

/// Words in the routes and methods that log in, in the main languages.
pub(super) static LOGIN_WORDS: Words = words(
    "\
    login logon signin signon auth authenticate authentication session sessions anmelden anmeldung \
    connexion entrar acceso ingresar accedi inloggen logowanie giris denglu",
);

/// Last words of the routes and methods that create an account.
pub(super) static SIGN_UP_WORDS: Words = words(
    "signup register registration registrations user users account accounts members customers",
);

/// Words of links that work for whoever holds them. The segment right after one is the token.
pub(super) static LINK_WORDS: Words = words(
    "\
    reset recover recovery invite accept confirm confirmation verify verification activate \
    activation unlock unsubscribe magic webhook hook",
);

/// Words of such links that also name REST collections, where an ordinary id may follow.
pub(super) static LINK_COLLECTIONS: Words =
    words("invites invitation invitations webhooks hooks share shared trigger join private");

/// Words of feeds and calendars. Their readers cannot log in, so a private one has a token in its URL.
pub(super) static FEED_WORDS: Words = words("rss atom feed feeds ical webcal");

/// Segments that start an API's routes. A collection's name, and not a record's id, comes next.
pub(super) static API_ROOTS: Words = words("api rest rpc v1 v2 v3 v4");

/// Words in the routes of translations and schemas, where a secret's name stands beside its label.
pub(super) static LABEL_ROUTES: Words =
    words("locale locales i18n l10n lang translations schema openapi swagger");

/// Words in the routes of secret stores and second factors that are not names of secrets.
pub(super) static SECRET_ROUTES: Words = words("vault mfa 2fa twofactor");

/// What may stand between a label and its value: "is" in the main languages, SQL's keywords, and
/// the types that PHP, Java, Go and Rust print in dumps.
pub(super) static LINKING_WORDS: Words = words(
    "\
    is are was now be will set to as by with ist lautet est es é è er är 是 は string str s len length \
    some protected private value plain encrypted",
);

/// Frequent short words of messages in the main languages. A passphrase seldom has one.
pub(super) static MESSAGE_WORDS: Words = words(
    "\
    a an the this is was has must should cannot can can't does doesn't may not too to of or and for \
    your invalid incorrect missing required enter please least characters password passwords token \
    ist muss nicht zu darf est doit pas trop le la de ne es debe no el demasiado deve não è non \
    troppo moet niet te jest nie musi är måste er",
);

/// HTTP authentication schemes (IANA's registry and usage), which stay before the placeholder.
pub(super) static AUTH_SCHEMES: Words =
    words("bearer basic token jwt apikey api-key key oauth dpop bot");

/// The public parameters of Digest (RFC 7616), OAuth 1 (RFC 5849) and HTTP signatures.
pub(super) static PUBLIC_AUTH_PARAMETERS: Words = words(
    "\
    realm username uri algorithm qop nc charset userhash headers signedheaders created expires \
    oauth_version oauth_signature_method oauth_timestamp oauth_callback",
);

/// The last words of parameters with which vendors' schemes describe the client's software.
pub(super) static CLIENT_AUTH_PARAMETERS: Words = words("version client");

/// The attributes of `Set-Cookie` (RFC 6265) that have a value.
pub(super) static COOKIE_ATTRIBUTES: Words =
    words("path domain expires max-age samesite priority version comment");

/// What log filters write in brackets or capitals in a secret's place.
pub(super) static FILTER_MARKS: Words = words("redacted filtered hidden masked removed encrypted");

/// How JSON, programming languages and cookie removal say that there is no value.
pub(super) static BLANK_VALUES: Words =
    words("true false null none nil undefined deleted yes no n/a");

/// Default passwords of development setups. They are ordinary words, so are not searched for.
pub(super) static COMMON_PASSWORDS: Words = words(
    "\
    password secret administrator postgres default example testing changeme public private manager \
    system server development production",
);

/// Extensions of files that have an `@` in their name, such as `logo@2x.png` and systemd's units.
pub(super) static FILE_EXTENSIONS: Words =
    words("png jpg jpeg gif svg webp avif ico js mjs css map json service");

/// Words in the names of the cookies that carry a message to the next page.
pub(super) static NOTICE_COOKIES: Words = words("message msg flash notice alert");

/// Words that come with the QR code from which an authenticator app reads its secret.
pub(super) static QR_CODE_WORDS: Words =
    words("qr qrcode otp totp hotp otpauth 2fa mfa authenticator");
