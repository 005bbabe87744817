# A station: firstspin chooses the tracks, Liquidsoap plays them, and Icecast streams them.
# docs/station.md says how to run it, and which variables it reads.

def setting(name, default) =
  value = list.assoc(default="", name, environment())
  if value == "" then default else value end
end

api = setting("FIRSTSPIN_URL", "http://127.0.0.1:8000")
key = setting("FIRSTSPIN_API_KEY", "")
station = setting("STATION_NAME", "firstspin")
options = setting("STATION_OPTIONS", "")
password = setting("ICECAST_PASSWORD", "")
# To firstspin, a shared stream is one listener.
user = "station:#{station}"

if key == "" or password == "" then
  print("Set FIRSTSPIN_API_KEY and ICECAST_PASSWORD.")
  exit(2)
end

# The answer's body, or null if the request failed.
def post(path, ~headers=[], ~body="") =
  headers = [("Authorization", "Bearer #{key}"), ("Content-Type", "application/json"), ...headers]
  try
    answer = http.post("#{api}#{path}", headers=headers, data=body)
    if answer.status_code < 300 then
      null("#{answer}")
    else
      log.severe(label="firstspin", "#{path} was answered #{answer.status_code}: #{answer}")
      null()
    end
  catch failure do
    log.severe(label="firstspin", "#{path} failed: #{error.message(failure)}")
    null()
  end
end

# Liquidsoap takes a local file by its path.
def playable(uri) =
  if string.contains(prefix="file:///", uri) then
    url.decode(plus=false, string.sub(uri, start=7, length=string.length(uri) - 7))
  else
    uri
  end
end

# The listens of the tracks that wait to be played, each under the id of its request.
waiting = ref([])
# The key changes only after an answer, so a retry gets the track that a lost answer held.
started = time()
answers = ref(0)

def next_track() =
  path = "/v1/users/#{url.encode(plus=false, user)}/radio/next?listed=true&#{options}"
  answer = post(path, headers=[("Idempotency-Key", "#{started} #{!answers}")])
  if null.defined(answer) then answers := !answers + 1 end
  let json.parse (queue : {items: [{
    artist: string, artist_id: string?, track: string?, track_id: string?,
    uri: string?, ticket: string
  }]}) = answer ?? '{"items": []}'

  if list.is_empty(queue.items) then
    null()
  else
    item = list.hd(queue.items)
    if null.defined(item.uri) then
      track = request.create(playable(null.get(item.uri)))
      listen = {
        user=user, artist=item.artist, artist_id=item.artist_id,
        track=item.track, track_id=item.track_id, ticket=item.ticket
      }
      waiting := list.prefix(20, ("#{request.id(track)}", listen) :: !waiting)
      null(track)
    else
      log.severe(label="firstspin", "The catalogue has no uri for #{item.track ?? item.artist}.")
      null()
    end
  end
end

# A listen counts once by its ticket, so it is safe to send again. This tries for an hour.
def report(listen) =
  body = json.stringify(compact=true, [listen.{listened_at=time()}])
  give_up = time() + 3600.
  def send() =
    if null.defined(post("/v1/listens", body=body)) or time() > give_up then -1. else 10. end
  end
  thread.run.recurrent(fast=false, send)
end

def on_air(tags) =
  if list.assoc.mem(tags["rid"], !waiting) then
    listen = list.assoc(tags["rid"], !waiting)
    waiting := list.assoc.remove(tags["rid"], !waiting)
    report(listen)
    [("artist", listen.artist), ("title", listen.track ?? "")]
  else
    []
  end
end

radio = request.dynamic(id="firstspin", prefetch=2, retry_delay=1., next_track)
radio = metadata.map(on_air, radio)

output.icecast(
  %mp3(bitrate=128),
  host=setting("ICECAST_HOST", "127.0.0.1"),
  port=int_of_string(setting("ICECAST_PORT", "8001")),
  password=password,
  mount=setting("ICECAST_MOUNT", "/radio.mp3"),
  name=station,
  public=false,
  mksafe(radio)
)
