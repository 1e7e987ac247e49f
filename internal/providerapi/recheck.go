package providerapi

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hookdrill/hookdrill/internal/capture"
)

var objectID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Recheck judges a YooKassa notification by reading its object from the API at
// baseURL, or YooKassa's own if that is empty. The credentials are
// SHOP_ID:SECRET_KEY. An error means that it could not be checked, and says
// nothing of the notification; it matches [ErrCredentials] if they are at fault.
func Recheck(ctx context.Context, baseURL, credentials string, req *capture.Request) (capture.Check, error) {
	a, err := yooKassaAPI(baseURL, credentials)
	if err != nil {
		return capture.Check{}, err
	}
	n, claimed, err := readNotification(req.Body)
	kind, status, _ := strings.Cut(n.Event, ".")
	switch {
	case err != nil:
		return verdict(capture.Invalid, "the body is not a YooKassa notification: %s", shown(err.Error())), nil
	case !notifies(n.Event):
		return verdict(capture.Unchecked, "%q is not an event that Hookdrill can look up in YooKassa's API", shown(n.Event)), nil
	case !objectID.MatchString(claimed.ID):
		return verdict(capture.Invalid, "%q is not the id of a YooKassa object", shown(claimed.ID)), nil
	case claimed.Status != status:
		return verdict(capture.Invalid, "the event is %s, but its object's status is %q", n.Event, shown(claimed.Status)), nil
	}

	got, err := a.get(ctx, a.at(nil, kind+"s", claimed.ID))
	if err != nil {
		return capture.Check{}, err
	}
	// A page is a proxy's or a gateway's, and says nothing of the object.
	if got.status == http.StatusNotFound && !strings.Contains(got.header.Get("Content-Type"), "html") {
		return verdict(capture.Invalid, "YooKassa's API knows no such %s in this shop: the notification is forged, or the credentials are another shop's", kind), nil
	}
	var actual yooObject
	if err := a.decode(got, &actual); err != nil {
		return capture.Check{}, err
	}
	if actual.ID != claimed.ID || actual.Status == "" {
		return capture.Check{}, fmt.Errorf("YooKassa's API answered with something other than %s %s", kind, claimed.ID)
	}
	return compare(kind, claimed, actual), nil
}

func verdict(v capture.Verdict, format string, args ...any) capture.Check {
	return capture.Check{Verdict: v, Reason: fmt.Sprintf(format, args...)}
}

func compare(kind string, claimed, actual yooObject) capture.Check {
	stale := slices.Contains(laterStatuses(kind, claimed.Status), actual.Status)
	switch member := contradiction(claimed, actual, stale); {
	case member != "":
		return verdict(capture.Invalid, "the %s's %s is not what YooKassa's API says", kind, member)
	case stale:
		return verdict(capture.Valid, "stale, not forged: YooKassa's API says that the %s has since moved from %s to %s", kind, claimed.Status, actual.Status)
	case actual.Status == claimed.Status:
		return verdict(capture.Valid, "YooKassa's API confirms that the %s is %s", kind, actual.Status)
	case kind == "payment_method" && actual.Status == "inactive":
		return verdict(capture.Unchecked, "YooKassa's API says that the payment method is inactive, and not whether it was ever active")
	}
	return verdict(capture.Invalid, "YooKassa's API says that the %s is %s, which cannot follow %s", kind, shown(actual.Status), claimed.Status)
}

// contradiction names a member on which the two disagree. Metadata counts,
// because handlers find the order by it: one real payment must not pay for another order.
func contradiction(claimed, actual yooObject, stale bool) string {
	if claimed.Amount != nil && actual.Amount != nil {
		held, err1 := strconv.ParseFloat(strings.Trim(string(claimed.Amount.Value), `"`), 64)
		taken, err2 := strconv.ParseFloat(strings.Trim(string(actual.Amount.Value), `"`), 64)
		partlyCaptured := stale && actual.Status == "succeeded" && taken < held
		if err1 != nil || err2 != nil || held != taken && !partlyCaptured {
			return "amount"
		}
		if claimed.Amount.Currency != actual.Amount.Currency {
			return "currency"
		}
	}
	if claimed.Test != nil && actual.Test != nil && *claimed.Test != *actual.Test {
		return "test flag"
	}
	if claimed.PaymentID != "" && actual.PaymentID != "" && claimed.PaymentID != actual.PaymentID {
		return "payment_id"
	}
	for _, name := range slices.Sorted(maps.Keys(claimed.Metadata)) {
		if !reflect.DeepEqual(claimed.Metadata[name], actual.Metadata[name]) {
			return "metadata." + shown(name)
		}
	}
	return ""
}
