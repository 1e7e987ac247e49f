package words

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hookdrill/hookdrill/internal/capture"
	"github.com/hookdrill/hookdrill/internal/capturefile"
	"github.com/hookdrill/hookdrill/internal/config"
	"github.com/hookdrill/hookdrill/internal/fault"
	"github.com/hookdrill/hookdrill/internal/probe"
	"github.com/hookdrill/hookdrill/internal/process"
	"github.com/hookdrill/hookdrill/internal/provider"
	"github.com/hookdrill/hookdrill/internal/tunnel"
	"github.com/hookdrill/hookdrill/internal/tunnel/kinds"
)

func errorOf[T any](_ T, err error) error { return err }

func importError(text string) error {
	for _, err := range capturefile.Read(strings.NewReader(text)) {
		if err != nil {
			return err
		}
	}
	return errors.New("it was imported")
}

func TestTheEnginesErrorsAreTranslated(t *testing.T) {
	ru := russian(t)
	for want, err := range map[string]error{
		"строка 1: в команде есть второй URL":            importError("curl http://a.test/ http://b.test/"),
		"» — не заголовок; перед телом":                  importError("POST /hook HTTP/1.1\nNot; one. A\n\n"),
		"эндпоинт «shop»: указан режим «as it is»":       config.CheckEndpoints([]config.Endpoint{{Name: "shop", Path: "/", Mode: "as it is"}}),
		"публичный URL «ftp://a» не похож":               errorOf(tunnel.ParseURL("ftp://a")),
		"туннеля «mole» нет":                             kinds.Spec{Kind: "mole"}.Check(),
		"сбой «kill=app»: пишите kill=PROCESS@POINT":     errorOf(fault.Parse("kill=app", time.Now())),
		"у пробы один источник, а здесь заданы http и r": probe.Spec{HTTP: "http://a.test/", Run: "true"}.Validate(),
		"процесс worker: в run нужна команда запуска":    process.Spec{Name: "worker"}.Validate(),
		"строка 1: неизвестный ключ «secret_word»":       errorOf(provider.Validate("secret_word = 1")),
	} {
		if got := ru.Phrase(fmt.Sprint(err)); !strings.Contains(got, want) || hasEnglish(got) {
			t.Errorf("%v: got %q, want %q in it", err, got, want)
		}
	}
}

func TestEveryProvidersVerdictsAreTranslated(t *testing.T) {
	catalog, err := provider.Load("")
	if err != nil {
		t.Fatal(err)
	}
	ru, now := russian(t), time.Now()
	const secret = "00112233445566778899aabbccddeeff"
	for _, p := range catalog.All() {
		sample, err := p.Sample("", rand.New(rand.NewPCG(1, 2)), now)
		if err != nil {
			t.Fatal(err)
		}
		requests := []capture.Request{sample}
		if signed, err := p.Sign(sample, provider.Signing{Secret: secret, At: now, URL: "https://a.test/"}); err == nil {
			requests = append(requests, signed.Request)
		}
		for _, req := range requests {
			texts := []string{p.Judge(&req, capture.Reply{Status: 200}, 0).Note, p.Judge(&req, capture.Reply{Status: 302}, time.Hour).Note}
			for _, value := range []string{secret, "sk_test_1"} {
				for _, at := range []time.Time{now, now.Add(time.Hour), now.Add(-time.Hour)} {
					in := provider.Input{Request: &req, URL: "https://a.test/", At: at, Secrets: []capture.Secret{{Label: "live", Value: value}}}
					texts = append(texts, p.Examine(in).Reason)
					if at.Equal(now) {
						texts = append(texts, catalog.Explain(p.Name(), in, nil, nil).Finding)
					}
				}
			}
			for _, text := range texts {
				if got := ru.Phrase(text); hasEnglish(strings.ReplaceAll(got, p.Title(), "…")) {
					t.Errorf("%s: %s", p.Name(), got)
				}
			}
		}
	}
}

func TestComposedMessages(t *testing.T) {
	ru := russian(t)
	for english, want := range map[string]string{
		"Attempt 2: the app (Express) answered 200, an acknowledgement.":                                              "Попытка 2: приложение (Express) ответило 200, это подтверждение.",
		`the gateway (nginx) answered 403 "No. Go away". Read its log.`:                                               "шлюз (nginx): ответ 403 «No. Go away». Прочтите его журнал.",
		"could not run prepare: the command failed: exit status 1\n  | no reply":                                      "не удалось выполнить prepare: команда не выполнена: код выхода 1\n  | no reply",
		"ngrok no longer accepts this version of its SDK; update Hookdrill (E_1)":                                     "ngrok больше не принимает эту версию своего SDK; обновите Hookdrill (E_1)",
		"a control event was not acknowledged; it got 500 error: it is down":                                          "контрольное событие не подтверждено; оно получило 500 error: it is down",
		"will be skipped: Hookdrill does not run the app's worker.":                                                   "будет пропущено: Hookdrill не запускает воркер приложения.",
		"the good event after an event with no object had no effect in 3.0 s":                                         "хорошее событие (перед ним событие без объекта): эффекта нет за 3.0 с",
		"Endpoint shop: cannot reach the app (tried [::1]:80: connection refused; 127.0.0.1:80: connection refused).": "Эндпоинт shop: приложение недоступно (пробовали [::1]:80: в соединении отказано; 127.0.0.1:80: в соединении отказано).",
		`The chain breaks at "It reached the handler".`:                                                               "Цепочка рвётся на звене «Оно дошло до обработчика».",
	} {
		if got := ru.Phrase(english); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryPatternFillsItsTranslation(t *testing.T) {
	ru := russian(t)
	for _, p := range ru.patterns {
		english := blanks.ReplaceAllString(p.key, "7")
		if got := ru.Phrase(english); got == english && p.translation != blanks.ReplaceAllString(p.key, "%s") || strings.Contains(got, "%!") {
			t.Errorf("%q: got %q", p.key, got)
		}
	}
}

func TestALongUnknownTextComesBackWhole(t *testing.T) {
	english := strings.Repeat(`a b, the "c: is (d; `, 99)
	if got := russian(t).Phrase(english); got != english {
		t.Errorf("got %q", got)
	}
}
