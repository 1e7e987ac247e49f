package edgetest

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"

	"golang.ngrok.com/muxado/v2"
)

// The stream types of the agent protocol.
const (
	authStream      muxado.StreamType = 0
	bindStream      muxado.StreamType = 1
	proxyStream     muxado.StreamType = 3
	stopStream      muxado.StreamType = 9
	heartbeatStream muxado.StreamType = 0xFFFFFFFF
)

const endpointID = "ep_1"

var errOffline = errors.New("no agent is bound to the edge")

type object = map[string]any

// A message holds the members that the edge reads of any request.
type message struct {
	Extra struct{ Authtoken string }
	Opts  struct{ URL string }
}

func (e *Edge) serveAgent(session muxado.TypedStreamSession) {
	defer session.Close()
	for {
		stream, err := session.AcceptTypedStream()
		if err != nil {
			e.change(func() {
				if e.bound == session {
					e.bound = nil
				}
			})
			return
		}
		e.workers.Go(func() {
			defer stream.Close()
			if stream.StreamType() == heartbeatStream {
				e.echo(stream)
				return
			}
			var m message
			if json.NewDecoder(stream).Decode(&m) == nil {
				_ = json.NewEncoder(stream).Encode(e.answer(session, stream.StreamType(), m))
			}
		})
	}
}

func (e *Edge) echo(stream io.ReadWriter) {
	beat := make([]byte, 4)
	for {
		if _, err := io.ReadFull(stream, beat); err != nil {
			return
		}
		var frozen bool
		if e.change(func() { frozen = e.frozen }); !frozen {
			_, _ = stream.Write(beat)
		}
	}
}

func (e *Edge) answer(session muxado.TypedStreamSession, kind muxado.StreamType, m message) object {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch kind {
	case authStream:
		e.logins++
		e.frozen = false
		if e.authRefusal != 0 || m.Extra.Authtoken != Token {
			return refuse(cmp.Or(e.authRefusal, 107), "Your authtoken: "+m.Extra.Authtoken)
		}
		// No ClientId: given one, the SDK swaps its logger in a race with its own heartbeat.
		return object{"Version": "3"}
	case bindStream:
		if e.bindRefusal != 0 {
			return refuse(e.bindRefusal, "The endpoint cannot be started.")
		}
		e.bound = session
		url := cmp.Or(m.Opts.URL, e.URL())
		return object{"Id": endpointID, "URL": url, "Proto": "https", "Opts": object{"URL": url}}
	}
	return object{}
}

func refuse(code int, text string) object {
	return object{"Error": fmt.Sprintf("%s\r\n\r\nERR_NGROK_%d\r\n", text, code)}
}

func (e *Edge) open(kind muxado.StreamType) (net.Conn, error) {
	var session muxado.TypedStreamSession
	if e.change(func() { session = e.bound }); session == nil {
		return nil, errOffline
	}
	return session.OpenTypedStream(kind)
}

// Dial opens a raw connection to the agent's listener, from the given IP
// address. Nothing is added to what is written on it.
func (e *Edge) Dial(source string) (net.Conn, error) {
	stream, err := e.open(proxyStream)
	if err != nil {
		return nil, err
	}
	header, _ := json.Marshal(object{"Id": endpointID, "ClientAddr": net.JoinHostPort(source, "49152"), "Proto": "https", "EdgeType": "3"})
	if _, err := stream.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)); err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

// Stop ends the endpoint with an ERR_NGROK code, as ngrok's dashboard can.
func (e *Edge) Stop(code int) error {
	stream, err := e.open(stopStream)
	if err != nil {
		return err
	}
	defer stream.Close()
	// The agent may hang up before the write is confirmed.
	_ = json.NewEncoder(stream).Encode(object{"Id": endpointID, "Message": "stopped by the edge", "ErrorCode": fmt.Sprintf("ERR_NGROK_%d", code)})
	return nil
}
