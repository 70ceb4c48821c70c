#include "lib/net/http.hpp"

#include <curl/curl.h>
#include <dlfcn.h>

#include <array>
#include <exception>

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

  Curl() { load<decltype(&curl_global_init)>("curl_global_init")(CURL_GLOBAL_DEFAULT); }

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
  decltype(&curl_easy_strerror) describe = load<decltype(describe)>("curl_easy_strerror");
  decltype(&curl_slist_append) list_append = load<decltype(list_append)>("curl_slist_append");
  decltype(&curl_slist_free_all) list_free = load<decltype(list_free)>("curl_slist_free_all");
};

struct Transfer {
  const Request& request;
  Response response = {};
  std::exception_ptr failure = {};
  Deadline stall{real_clock(), request.timeout};
};

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, Transfer* transfer) {
  try {
    if (transfer->request.on_data) {
      transfer->request.on_data({data, size});
      transfer->stall = Deadline(real_clock(), transfer->request.timeout);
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
  const auto header = text::cut({data, size}, ":");
  auto& headers = transfer->response.headers;
  if (header.found) headers[text::lower(header.before)] = text::trim(header.after);
  return headers.size() > most_headers ? 0 : size;
}

int watch_transfer(Transfer* transfer, curl_off_t /*down*/, curl_off_t /*got*/, curl_off_t /*up*/,
                   curl_off_t /*sent*/) {
  return signals().is_due() || (transfer->request.on_data && transfer->stall.has_passed()) ? 1 : 0;
}

void set_tls(CURL* handle, const Tls& tls) {
  const auto& curl = Curl::get();
  const auto set_blob = [&](CURLoption option, const std::string& pem) {
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty() && curl.set(handle, option, &blob) != CURLE_OK)
      throw Error("this libcurl takes no certificates from memory",
                  "install libcurl 7.77 or later, built with OpenSSL");
  };
  if (!tls.authority.empty() || !tls.verify) {
    curl.set(handle, CURLOPT_CAINFO, nullptr);
    curl.set(handle, CURLOPT_CAPATH, nullptr);
  }
  set_blob(CURLOPT_CAINFO_BLOB, tls.authority);
  set_blob(CURLOPT_SSLCERT_BLOB, tls.certificate);
  set_blob(CURLOPT_SSLKEY_BLOB, tls.key);
  curl.set(handle, CURLOPT_SSL_VERIFYPEER, tls.verify ? 1L : 0L);
  curl.set(handle, CURLOPT_SSL_VERIFYHOST, tls.verify ? 2L : 0L);
}

void set_request(CURL* handle, const Request& request) {
  const auto& curl = Curl::get();
  const auto milliseconds = [](Duration duration) { return std::max<long>(duration / 1ms, 1); };
  curl.set(handle, CURLOPT_URL, request.url.c_str());
  curl.set(handle, CURLOPT_NOSIGNAL, 1L);
  curl.set(handle, CURLOPT_QUICK_EXIT, 1L);
  curl.set(handle, CURLOPT_PROXY, request.proxy.c_str());
  curl.set(handle, CURLOPT_NOPROXY, "");
  curl.set(handle, CURLOPT_CONNECTTIMEOUT_MS, milliseconds(request.connect_timeout));
  curl.set(handle, CURLOPT_TIMEOUT_MS, request.on_data ? 0L : milliseconds(request.timeout));
  if (request.on_data) curl.set(handle, CURLOPT_BUFFERSIZE, 512L << 10);
  if (!request.unix_socket.empty()) curl.set(handle, CURLOPT_UNIX_SOCKET_PATH, request.unix_socket.c_str());
  curl.set(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  if (!request.grpc_body) return;
  const bool plain = request.url.starts_with("http:");
  curl.set(handle, CURLOPT_HTTP_VERSION, long{plain ? CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE : CURL_HTTP_VERSION_2TLS});
  // libcurl 7.88 fails on the second request over a plain HTTP/2 connection.
  curl.set(handle, CURLOPT_FORBID_REUSE, plain ? 1L : 0L);
  curl.set(handle, CURLOPT_POSTFIELDS, request.grpc_body->data());
  curl.set(handle, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.grpc_body->size()));
}

TransportError explain(CURL* handle, CURLcode code, std::string detail) {
  using Kind = TransportError::Kind;
  const auto& curl = Curl::get();
  long system_code = 0;
  curl_off_t ready_after = 0;
  long request_size = 0;
  curl.info(handle, CURLINFO_OS_ERRNO, &system_code);
  curl.info(handle, CURLINFO_PRETRANSFER_TIME_T, &ready_after);
  curl.info(handle, CURLINFO_REQUEST_SIZE, &request_size);
  const auto kind = request_size > 0 || ready_after > 0 ? Kind::unanswered : Kind::not_sent;
  if (detail.empty()) detail = curl.describe(code);
  if (code == CURLE_PEER_FAILED_VERIFICATION) return {Kind::certificate, "its certificate is not trusted: " + detail};
  if (const auto alert = text::cut(detail, " alert ");
      alert.found && (text::has(alert.after, "certificate") || text::has(alert.after, "unknown ca"))) {
    return {Kind::certificate, "it refused our certificate: " + text::cut(alert.after, ",").before};
  }
  if (code == CURLE_COULDNT_RESOLVE_HOST) return {Kind::not_sent, "the name does not resolve"};
  if (code == CURLE_COULDNT_CONNECT) {
    return {Kind::not_sent, system_code != 0
                                ? text::lower(std::generic_category().message(static_cast<int>(system_code)))
                                : "cannot connect"};
  }
  if (code == CURLE_OPERATION_TIMEDOUT || code == CURLE_ABORTED_BY_CALLBACK) return {kind, "no answer in time"};
  return {kind, detail};
}

class CurlClient : public HttpClient {
 public:
  explicit CurlClient(Tls tls) : tls_(std::move(tls)), handle_(Curl::get().init(), Curl::get().cleanup) {
    if (!handle_) throw Error("cannot start libcurl");
  }
  Response send(const Request& request) override;

 private:
  Tls tls_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

Response CurlClient::send(const Request& request) {
  const auto& curl = Curl::get();
  auto* handle = handle_.get();
  curl.reset(handle);
  set_tls(handle, tls_);
  set_request(handle, request);
  std::unique_ptr<curl_slist, decltype(curl.list_free)> headers(nullptr, curl.list_free);
  for (const auto& header : request.headers) headers.reset(curl.list_append(headers.release(), header.c_str()));
  Transfer transfer{request};
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl.set(handle, CURLOPT_HTTPHEADER, headers.get());
  curl.set(handle, CURLOPT_ERRORBUFFER, detail.data());
  curl.set(handle, CURLOPT_WRITEFUNCTION, take_body);
  curl.set(handle, CURLOPT_HEADERFUNCTION, take_header);
  curl.set(handle, CURLOPT_XFERINFOFUNCTION, watch_transfer);
  curl.set(handle, CURLOPT_NOPROGRESS, 0L);
  for (const auto option : {CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_XFERINFODATA})
    curl.set(handle, option, &transfer);

  const auto code = curl.perform(handle);
  curl.info(handle, CURLINFO_RESPONSE_CODE, &transfer.response.status);
  const auto failure = code == CURLE_OK ? std::nullopt : std::optional(explain(handle, code, detail.data()));
  curl.reset(handle);  // The options point at this function's variables.
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (!failure) return std::move(transfer.response);
  signals().check();
  throw TransportError(*failure);
}

}  // namespace

std::unique_ptr<HttpClient> make_curl_client(const Tls& tls) { return std::make_unique<CurlClient>(tls); }

}  // namespace etcdboot::net
