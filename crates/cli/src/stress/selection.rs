//! Chooses the cards that an action of an RVS file asks for.

use super::action::Selection;
use super::cards::{AMD, Card, Kind, NVIDIA};
use anyhow::{Context, Result, ensure};

/// The cards that `all` stands for. A file's targets are for one kind of card, so these are the
/// separate cards of one maker, AMD if possible. Integrated GPUs count only if there is no other.
fn all(cards: &[Card]) -> Vec<&Card> {
    let rank = |card: &Card| {
        (card.kind != Kind::Separate, card.maker != Some(AMD), card.maker != Some(NVIDIA))
    };
    let best = cards.iter().map(rank).min();
    cards.iter().filter(|card| Some(rank(card)) == best).collect()
}

/// As in RVS, a card is chosen if either list has it. It is an error if a listed card is missing.
pub fn select(cards: &[Card], Selection { ids, indices, model }: &Selection) -> Result<Vec<Card>> {
    let advice = "name the devices with --device";
    let usual = all(cards);
    // Numbers are unique only among one maker's cards.
    let find = |is_it: &dyn Fn(&Card) -> bool| {
        usual.iter().copied().chain(cards).find(|card| is_it(card)).map(|card| card.id)
    };
    let mut listed = Vec::new();
    for &id in ids {
        let card = find(&|card| card.gpu_id == id);
        listed.push(card.with_context(|| format!("no GPU has the id {id}; {advice}"))?);
    }
    for &index in indices {
        // An index whose AMD card is hidden or lost must not fall to another maker's card.
        let is_amds = usual.first().is_some_and(|card| card.maker == Some(AMD));
        let card = find(&|card| card.index == index && (!is_amds || card.maker == Some(AMD)));
        listed.push(card.with_context(|| format!("there is no GPU {index}; {advice}"))?);
    }
    let is_chosen = |card: &&Card| match (listed.is_empty(), model) {
        (true, None) => usual.iter().any(|it| it.id == card.id),
        (true, Some(_)) => card.model == *model,
        (false, _) => listed.contains(&card.id) && (model.is_none() || card.model == *model),
    };
    let chosen: Vec<_> = cards.iter().filter(is_chosen).cloned().collect();
    ensure!(!chosen.is_empty(), "there is no such GPU; {advice}");
    Ok(chosen)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(id: &str, kind: Kind, maker: u64, [index, gpu_id, model]: [u64; 3]) -> Card {
        let id = id.parse().unwrap();
        Card { id, kind, index, gpu_id, maker: Some(maker), model: Some(model), ..Card::host() }
    }

    fn chosen(cards: &[Card], ids: &[u64], indices: &[u64], model: Option<u64>) -> String {
        let chosen = select(cards, &Selection { ids: ids.into(), indices: indices.into(), model });
        let names = chosen.iter().flatten().map(|card| card.id.to_string());
        names.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ids_and_indices_give_a_union_and_miss_no_card() {
        let cards = [
            card("cuda:0", Kind::Separate, NVIDIA, [0, 0, 1]),
            card("hip:0", Kind::Separate, AMD, [1, 500, 7]),
            card("hip:1", Kind::Separate, AMD, [0, 600, 8]),
            card("hip:2", Kind::Separate, AMD, [2, 700, 8]),
            card("vulkan:4", Kind::Integrated, 0x8086, [4, 4, 2]),
        ];
        assert_eq!(chosen(&cards, &[], &[], None), "hip:0 hip:1 hip:2");
        assert_eq!(chosen(&cards, &[500, 700], &[], Some(8)), "hip:2");
        assert_eq!(chosen(&cards, &[], &[], Some(2)), "vulkan:4");
        assert_eq!(chosen(&cards, &[], &[0], None), "hip:1");
        assert_eq!(chosen(&cards, &[700], &[1], None), "hip:0 hip:2");
        assert_eq!(chosen(&cards, &[500, 9], &[], None), "");
        assert_eq!(chosen(&cards, &[], &[0, 4], None), "");
    }

    #[test]
    fn all_takes_an_integrated_gpu_only_if_there_is_no_other() {
        let cards = [
            card("cuda:0", Kind::Separate, NVIDIA, [0, 0, 1]),
            card("hip:0", Kind::Integrated, AMD, [0, 500, 7]),
        ];
        assert_eq!(chosen(&cards, &[], &[], None), "cuda:0");
        assert_eq!(chosen(&cards, &[], &[0], None), "cuda:0");
        assert_eq!(chosen(&cards[1..], &[], &[], None), "hip:0");
    }
}
