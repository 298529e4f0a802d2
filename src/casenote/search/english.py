"""Word lists for English."""

_STOP_WORDS = """
a about above after again against all also am an and any are as at be because been before being below between
both but by can could did do does doing done down during each else ever few for from further had has have having
he her here hers herself him himself his how i if im in into is it its itself just me might more most must my
myself no nor not now of off on once only or other our ours ourselves out over own s same shall she should so
some such t than that the their theirs them themselves then there these they this those through to too u under
until up upon us very was we were what when where which while who whom whose why will with would you your yours
yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# A stemmer cannot join these to their base forms.
_IRREGULAR = """
become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
child:children choose:chose,chosen come:came draw:drew,drawn drink:drank,drunk drive:drove,driven eat:ate,eaten
fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten
get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden hold:held keep:kept
know:knew,known lead:led learn:learnt leave:left lend:lent lose:lost make:made man:men mean:meant meet:met
mouse:mice pay:paid ride:rode,ridden run:ran say:said see:saw,seen seek:sought sell:sold send:sent shoot:shot
sing:sang,sung sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen swim:swam,swum
take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth understand:understood
wake:woke,woken wear:wore,worn win:won woman:women write:wrote,written
"""
BASE_FORMS = {
    form: base for entry in _IRREGULAR.split() for base, forms in [entry.split(":")] for form in forms.split(",")
}

NEGATIONS = frozenset({"no", "not", "never", "cannot", "dont", "cant", "without", "nor", "neither"})
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
