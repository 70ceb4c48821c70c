#include "lib/net/http.hpp"

#include <curl/curl.h>
#include <dlfcn.h>
#include <poll.h>
#include <sys/mman.h>

#include <array>
#include <csignal>
#include <exception>
#include <set>

#include "lib/diag/descriptor.hpp"

namespace etcdboot::net {
namespace {

class Curl {
  void* library_ = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);

  template <class Function>
  Function load(const char* name) {
    void* symbol = library_ != nullptr ? dlsym(library_, name) : nullptr;
    if (symbol == nullptr)
      throw Error("cannot load libcurl.so.4, which all network use needs", "install it; Debian's package is libcurl4");
    return reinterpret_cast<Function>(symbol);
  }

  Curl() {
    // With CURLOPT_NOSIGNAL, a write to a server that has hung up may raise SIGPIPE.
    std::signal(SIGPIPE, SIG_IGN);
    load<decltype(&curl_global_init)>("curl_global_init")(CURL_GLOBAL_DEFAULT);
  }

 public:
  static const Curl& get() {
    static const Curl loaded;
    return loaded;
  }

  decltype(&curl_easy_init) init = load<decltype(init)>("curl_easy_init");
  decltype(&curl_easy_cleanup) cleanup = load<decltype(cleanup)>("curl_easy_cleanup");
  decltype(&curl_easy_reset) reset = load<decltype(reset)>("curl_easy_reset");
  decltype(&curl_easy_setopt) set = load<decltype(set)>("curl_easy_setopt");
  decltype(&curl_easy_getinfo) info = load<decltype(info)>("curl_easy_getinfo");
  decltype(&curl_easy_perform) perform = load<decltype(perform)>("curl_easy_perform");
  decltype(&curl_easy_recv) receive = load<decltype(receive)>("curl_easy_recv");
  decltype(&curl_easy_strerror) describe = load<decltype(describe)>("curl_easy_strerror");
  decltype(&curl_slist_append) list_append = load<decltype(list_append)>("curl_slist_append");
  decltype(&curl_slist_free_all) list_free = load<decltype(list_free)>("curl_slist_free_all");
};

using Handle = std::unique_ptr<void, void (*)(void*)>;
using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

Handle make_handle() {
  Handle handle(Curl::get().init(), Curl::get().cleanup);
  if (!handle) throw Error("cannot start libcurl");
  return handle;
}

List make_list(const Strings& items) {
  const auto& curl = Curl::get();
  List list(nullptr, curl.list_free);
  for (const auto& item : items) list.reset(curl.list_append(list.release(), item.c_str()));
  return list;
}

// libcurl 7.76 takes CAs only from a file.
Descriptor file_in_memory(const std::string& content) {
  Descriptor file(::memfd_create("ca.crt", MFD_CLOEXEC));
  if (!file || ::write(file.get(), content.data(), content.size()) != static_cast<ssize_t>(content.size()))
    throw system_failure("keep the CA in memory");
  return file;
}

struct Transfer {
  const Request& request;
  Response response = {};
  std::exception_ptr failure = {};
  Deadline stall{real_clock(), request.timeout};
  Deadline end_of_trickle{real_clock(), request.longest_trickle};
  /// The bytes that had passed when `stall` was last set.
  curl_off_t passed = 0;
};

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, Transfer* transfer) {
  try {
    if (transfer->request.on_data && transfer->response.status < 300) {
      transfer->request.on_data({data, size});
    } else if (transfer->response.body.append(data, size).size() > Response::largest_body) {
      throw TransportError(TransportError::Kind::unanswered,
                           "the reply is larger than " + text::format_size(Response::largest_body));
    }
    return size;
  } catch (...) {
    transfer->failure = std::current_exception();
    return 0;
  }
}

std::size_t take_header(char* data, std::size_t /*one*/, std::size_t size, Transfer* transfer) {
  constexpr std::size_t most_headers = 200;
  const std::string_view line(data, size);
  if (line.starts_with("HTTP/"))
    transfer->response.status =
        static_cast<long>(text::parse_unsigned(text::cut(line, " ").after.substr(0, 3)).value_or(0));
  const auto header = text::cut(line, ":");
  auto& headers = transfer->response.headers;
  if (header.found) headers[text::lower(header.before)] = text::trim(header.after);
  return headers.size() > most_headers ? 0 : size;
}

int watch_transfer(Transfer* transfer, curl_off_t /*down*/, curl_off_t got, curl_off_t /*up*/, curl_off_t sent) {
  // A trickle counts as a stall too, or the transfer might never end.
  const curl_off_t least_progress = transfer->end_of_trickle.has_passed() ? 16 << 10 : 1;
  if (got + sent >= transfer->passed + least_progress) {
    transfer->passed = got + sent;
    transfer->stall = Deadline(real_clock(), transfer->request.timeout);
  }
  return signals().is_due() || (transfer->request.may_take_long() && transfer->stall.has_passed()) ? 1 : 0;
}

long milliseconds_of(Duration duration) { return std::max<long>(duration / 1ms, 1); }

void set_exchange(CURL* handle, const Request& request, Transfer& transfer) {
  const auto& curl = Curl::get();
  curl.set(handle, CURLOPT_TIMEOUT_MS, request.may_take_long() ? 0L : milliseconds_of(request.timeout));
  if (request.on_data) curl.set(handle, CURLOPT_BUFFERSIZE, 512L << 10);
  curl.set(handle, CURLOPT_CERTINFO, request.wants_certificate ? 1L : 0L);
  curl.set(handle, CURLOPT_WRITEFUNCTION, take_body);
  curl.set(handle, CURLOPT_HEADERFUNCTION, take_header);
  curl.set(handle, CURLOPT_XFERINFOFUNCTION, watch_transfer);
  curl.set(handle, CURLOPT_NOPROGRESS, 0L);
  for (const auto option : {CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_XFERINFODATA})
    curl.set(handle, option, &transfer);
  if (!request.method.empty()) curl.set(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "PUT" || request.method == "POST" || !request.body.empty()) {
    curl.set(handle, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    curl.set(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl.set(handle, CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
  }
  if (!request.grpc_body) return;
  const bool plain = request.url.starts_with("http:");
  curl.set(handle, CURLOPT_HTTP_VERSION, long{plain ? CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE : CURL_HTTP_VERSION_2TLS});
  // libcurl 7.88 fails on the second request over a plain HTTP/2 connection.
  curl.set(handle, CURLOPT_FORBID_REUSE, plain ? 1L : 0L);
  curl.set(handle, CURLOPT_POSTFIELDS, request.grpc_body->data());
  curl.set(handle, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.grpc_body->size()));
}

long number_from(CURL* handle, CURLINFO which) {
  long number = 0;
  Curl::get().info(handle, which, &number);
  return number;
}

std::string server_certificate(CURL* handle) {
  curl_certinfo* chain = nullptr;
  Curl::get().info(handle, CURLINFO_CERTINFO, &chain);
  if (chain == nullptr || chain->num_of_certs == 0) return "";
  for (const auto* field = chain->certinfo[0]; field != nullptr; field = field->next) {
    if (const auto parts = text::cut(field->data, ":"); parts.before == "Cert") return parts.after;
  }
  return "";
}

/// How libcurl has failed.
struct Fault {
  CURLcode code = CURLE_OK;
  std::array<char, CURL_ERROR_SIZE> detail = {};

  std::string text() const { return detail.front() != '\0' ? detail.data() : Curl::get().describe(code); }

  bool is_broken_connection() const {
    return contains(std::array{CURLE_SEND_ERROR, CURLE_RECV_ERROR, CURLE_GOT_NOTHING, CURLE_PARTIAL_FILE, CURLE_HTTP2,
                               CURLE_HTTP2_STREAM},
                    code);
  }

  /// The TLS alert with which the server has refused our certificate, or "".
  std::string refusal() const {
    // libcurl reports this one alert as if the server's certificate were at fault, but then gives no reason.
    if (text() == "SSL certificate verification failed") return "certificate expired";
    const auto alert = text::cut(text::cut(text(), " alert ").after, ",").before;
    return text::has(alert, "certificate") || text::has(alert, "unknown ca") ? alert : "";
  }
};

using TlsFault = TransportError::TlsFault;

// By OpenSSL's X509_V_ERR numbers. libcurl checks the name itself, and then leaves 0 or 1.
TlsFault fault_in_certificate(long result) {
  if (result == 9 || result == 10) return TlsFault::dates;
  return contains(std::array{0L, 1L, 62L, 64L}, result) ? TlsFault::name : TlsFault::untrusted;
}

// libcurl keeps only its first error, which on a closed connection may not be the cause. Its debug log has every error.
int take_alert(CURL* /*handle*/, curl_infotype kind, char* data, std::size_t size, Fault* fault) {
  const std::string_view line(data, size);
  if (kind == CURLINFO_TEXT && text::has(line, " alert ")) {
    fault->detail.fill(0);
    line.substr(0, line.find('\n')).copy(fault->detail.data(), fault->detail.size() - 1);
  }
  return 0;
}

class CurlClient : public HttpClient {
 public:
  explicit CurlClient(Tls tls) : tls_(std::move(tls)) {}
  Response send(const Request& request) override;

 private:
  /// `route` and `fault` must outlast the handle's use.
  void set_connection(CURL* handle, const Request& request, const List& route, Fault& fault);
  void set_tls(CURL* handle);
  Fault read_alert_after_handshake(const Request& request, const List& route);
  TransportError explain(const Request& request, const List& route, const Fault& fault);

  Tls tls_;
  Descriptor authority_file_;
  Handle handle_ = make_handle();
  /// The servers to which a connection may still be open.
  std::set<std::string> connected_;
};

std::string server_of(const Request& request) { return text::cut(text::cut(request.url, "://").after, "/").before; }

void CurlClient::set_tls(CURL* handle) {
  const auto& curl = Curl::get();
  const auto set_blob = [&](CURLoption option, const std::string& pem) {
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty() && curl.set(handle, option, &blob) != CURLE_OK)
      throw Error("this libcurl takes no certificates from memory",
                  "install libcurl 7.76 or later, built with OpenSSL");
  };
  if (!tls_.authority.empty() || !tls_.verify) {
    curl.set(handle, CURLOPT_CAINFO, nullptr);
    curl.set(handle, CURLOPT_CAPATH, nullptr);
  }
  if (!tls_.authority.empty()) {
    if (!authority_file_) authority_file_ = file_in_memory(tls_.authority);
    curl.set(handle, CURLOPT_CAINFO, ("/proc/self/fd/" + std::to_string(authority_file_.get())).c_str());
  }
  set_blob(CURLOPT_SSLCERT_BLOB, tls_.certificate);
  set_blob(CURLOPT_SSLKEY_BLOB, tls_.key);
  curl.set(handle, CURLOPT_SSL_VERIFYPEER, tls_.verify ? 1L : 0L);
  curl.set(handle, CURLOPT_SSL_VERIFYHOST, tls_.verify ? 2L : 0L);
}

void CurlClient::set_connection(CURL* handle, const Request& request, const List& route, Fault& fault) {
  // CURLOPT_QUICK_EXIT, which does not wait for a name look-up that hangs. Headers before 7.87 lack it, and libraries
  // before 7.87 decline it.
  constexpr auto quick_exit = static_cast<CURLoption>(CURLOPTTYPE_LONG + 322);
  const auto& curl = Curl::get();
  set_tls(handle);
  curl.set(handle, CURLOPT_URL, request.url.c_str());
  curl.set(handle, CURLOPT_CONNECT_TO, route.get());
  curl.set(handle, CURLOPT_ERRORBUFFER, fault.detail.data());
  curl.set(handle, CURLOPT_NOSIGNAL, 1L);
  curl.set(handle, quick_exit, 1L);
  curl.set(handle, CURLOPT_PROXY, request.proxy.c_str());
  curl.set(handle, CURLOPT_NOPROXY, "");
  curl.set(handle, CURLOPT_CONNECTTIMEOUT_MS, milliseconds_of(request.connect_timeout));
  if (!request.unix_socket.empty()) curl.set(handle, CURLOPT_UNIX_SOCKET_PATH, request.unix_socket.c_str());
  curl.set(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
}

// In TLS 1.3 the server judges our certificate after our side of the handshake is done. A request can then fail on the
// closed connection before the alert is read. So this connects again, and only listens. CURLE_GOT_NOTHING means that
// the server has hung up without a word.
Fault CurlClient::read_alert_after_handshake(const Request& request, const List& route) {
  const auto& curl = Curl::get();
  Fault fault;
  const auto handle = make_handle();
  set_connection(handle.get(), request, route, fault);
  curl.set(handle.get(), CURLOPT_CONNECT_ONLY, 1L);
  curl.set(handle.get(), CURLOPT_SSL_ENABLE_ALPN, 0L);
  curl.set(handle.get(), CURLOPT_DEBUGFUNCTION, take_alert);
  curl.set(handle.get(), CURLOPT_DEBUGDATA, &fault);
  curl.set(handle.get(), CURLOPT_VERBOSE, 1L);
  fault.code = curl.perform(handle.get());
  if (fault.code != CURLE_OK) return fault;
  pollfd connection{-1, POLLIN, 0};
  curl.info(handle.get(), CURLINFO_ACTIVESOCKET, &connection.fd);
  char byte = 0;
  std::size_t size = 0;
  const Deadline deadline(real_clock(), 1s);
  while ((fault.code = curl.receive(handle.get(), &byte, 1, &size)) == CURLE_AGAIN && !deadline.has_passed())
    ::poll(&connection, 1, 100);
  if (fault.code == CURLE_OK && size == 0) fault.code = CURLE_GOT_NOTHING;
  return fault;
}

TransportError CurlClient::explain(const Request& request, const List& route, const Fault& fault) {
  using Kind = TransportError::Kind;
  const auto code = fault.code;
  // libcurl counts no bytes of a write that fails, though some may have left.
  const bool is_sent = number_from(handle_.get(), CURLINFO_REQUEST_SIZE) > 0 || fault.is_broken_connection();
  // When an open connection dies under a request, libcurl tries a new one, and reports only how that one fared.
  const bool was_sent_before = connected_.erase(server_of(request)) > 0 && is_sent;
  const auto failure = [&](Kind kind, const std::string& what, int os_error = 0, TlsFault tls = TlsFault::none) {
    return TransportError(was_sent_before ? Kind::unanswered : kind, what, os_error, tls);
  };
  const bool may_be_refusal = fault.is_broken_connection() && fault.refusal().empty() &&
                              request.url.starts_with("https:") &&
                              number_from(handle_.get(), CURLINFO_RESPONSE_CODE) == 0;
  const auto heard = may_be_refusal ? read_alert_after_handshake(request, route) : fault;
  if (const auto alert = heard.refusal(); !alert.empty()) {
    return failure(Kind::certificate,
                   tls_.certificate.empty() ? "it wants a client certificate, and there is none"
                                            : "it refused our certificate: " + alert,
                   0, TlsFault::ours);
  }
  if (may_be_refusal && heard.code == CURLE_GOT_NOTHING && !tls_.certificate.empty()) {
    return {Kind::unanswered,
            "it hangs up once it has seen our certificate, as etcd does if a certificate is revoked, or if a peer "
            "certificate lacks its source address"};
  }
  if (code == CURLE_PEER_FAILED_VERIFICATION)
    return failure(Kind::certificate, "its certificate is not trusted: " + fault.text(), 0,
                   fault_in_certificate(number_from(handle_.get(), CURLINFO_SSL_VERIFYRESULT)));
  if (code == CURLE_COULDNT_RESOLVE_HOST) return failure(Kind::not_sent, "the name does not resolve");
  if (code == CURLE_COULDNT_CONNECT) {
    const auto cause = static_cast<int>(number_from(handle_.get(), CURLINFO_OS_ERRNO));
    return failure(Kind::not_sent, cause != 0 ? text::lower(std::generic_category().message(cause)) : "cannot connect",
                   cause);
  }
  const bool is_late = code == CURLE_OPERATION_TIMEDOUT || code == CURLE_ABORTED_BY_CALLBACK;
  return {is_sent ? Kind::unanswered : Kind::not_sent, is_late ? "no answer in time" : fault.text(), 0,
          code == CURLE_SSL_CACERT_BADFILE  ? TlsFault::untrusted
          : code == CURLE_SSL_CONNECT_ERROR ? TlsFault::handshake
                                            : TlsFault::none};
}

Response CurlClient::send(const Request& request) {
  const auto& curl = Curl::get();
  auto* handle = handle_.get();
  const auto headers = make_list(request.headers);
  const auto route = make_list(request.connect_to.empty() ? Strings() : Strings{"::" + request.connect_to});
  Transfer transfer{request};
  Fault fault;
  // The options point at this function's variables, so they are reset on return.
  const Handle resetter(handle, curl.reset);
  set_connection(handle, request, route, fault);
  set_exchange(handle, request, transfer);
  curl.set(handle, CURLOPT_HTTPHEADER, headers.get());

  fault.code = curl.perform(handle);
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (fault.code != CURLE_OK) {
    signals().check();
    throw explain(request, route, fault);
  }
  connected_.insert(server_of(request));
  transfer.response.status = number_from(handle, CURLINFO_RESPONSE_CODE);
  if (request.wants_certificate) transfer.response.certificate = server_certificate(handle);
  const char* redirect = nullptr;
  curl.info(handle, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) transfer.response.redirect = redirect;
  return std::move(transfer.response);
}

}  // namespace

std::unique_ptr<HttpClient> make_curl_client(const Tls& tls) { return std::make_unique<CurlClient>(tls); }

}  // namespace etcdboot::net
